/* The dashboard's list: the roster in sections, filtered and folded, and its [dashboard] settings.
 */
#pragma once

#include "lib/strv.h"
#include "ui/tui/text/sheet.h"

/* Starts the key of a section, which no session's key does. */
#define SECTION_MARK "#"

struct outline_state {
    const char *name, *synonyms, *mark, *label;
    enum ink ink;
};

/* Takes the pairs of SUP_SETTINGS. */
void outline_configure(const struct strv *settings);
const struct outline_state *outline_state(const struct strv *session);
bool outline_is_waiting(const struct strv *session);
/* The key of a session's section: the mark, and its heading. The caller frees it. */
char *outline_section(const struct strv *session);
/* Sorts the roster, and gives the keys of the sections and of the sessions in sight, in order. */
void outline_list(const char *query, struct strv *keys);

bool outline_is_folded(const char *section);
void outline_fold(const char *section, bool folded);
/* These two are saved in config.toml. */
void outline_toggle_pin(const struct strv *session);
void outline_toggle_grouping(void);
