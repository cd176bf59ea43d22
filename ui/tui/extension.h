/* The extensions view: a list for each of hooks, plugins, skills, MCP servers and agents. */
#pragma once

#include "lib/strv.h"
#include "ui/tui/term/key.h"

/*
 * A row is pairs. Its line shows name, state and summary, and the rest unfolds below. It is known
 * by its id, which is not shown, or else by its name. The states enabled and ready count as on.
 */
struct extension_tab {
    const char *title;
    const char *hints; /* for its own keys, as a view's */
    const char *empty; /* what to say if it has no rows */
    void (*load)(void);
    /* row is the selected one, or NULL. Returns whether the key was the tab's. */
    bool (*key)(const struct key *key, const struct strv *row);
};

void extension_open(const struct extension_tab *tab);
/* Adds a row, or replaces it. The state removed takes it away. */
void extension_put(const struct extension_tab *tab, const struct strv *row);
/*
 * The rows that are put between these two replace the tab's own, which stay in sight and take keys
 * until then. While one reading is under way, the next is refused, and load() is called after it.
 */
bool extension_begin_reading(const struct extension_tab *tab);
void extension_end_reading(const struct extension_tab *tab);
