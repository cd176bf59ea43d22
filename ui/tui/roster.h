/* The leader's sessions, kept up to date while the dashboard is open, and errands to them. */
#pragma once

#include "lib/strv.h"

/* Each row is pairs, as ui/hub/summary.h describes them. */
struct roster {
    struct strv *row;
    size_t len;
    char *trouble; /* why there is no list, or why the last errand failed; or NULL */
    char *unsent;  /* a prompt that no session took, or NULL */
};

enum roster_action { ROSTER_LOOK, ROSTER_PROMPT, ROSTER_RENAME, ROSTER_STOP, ROSTER_ANSWER };

/* Gets the session's summary, with its excerpt. */
typedef void roster_visited(const struct strv *row);

extern struct roster roster;

/* changed gets the key of each row that has come, changed or gone. */
void roster_watch(void (*changed)(const char *key));
void roster_close(void);
struct strv *roster_find(const char *key);
/*
 * Does one thing to a session, or with a NULL key to a new one. text is the prompt, the new title,
 * or the name under which its question is shown. visited may be NULL.
 */
void roster_visit(
    const char *key, enum roster_action action, const char *text, roster_visited *visited);
