/* With [ui] group_tool_verbs, consecutive reads and searches that succeeded share one row. */
#pragma once

#include "ui/tui/entry.h"

/* The entry is a call that directly follows another, and so may come to share its row. */
void group_join(struct entry *entry, struct entry *before);
/* Whether the row of an earlier entry stands for this one. */
bool group_hides(const struct entry *entry);
/* If the entry's row stands for several, adds what they did. Returns whether it does. */
bool group_summarise(const struct entry *entry, struct row *row);
/* The entry's state or fold has changed, and with it perhaps its neighbours' rows. */
void group_touch(struct entry *entry);
/* Gives each call that shares the entry's row one of its own. Returns false if none does. */
bool group_split(struct entry *entry);
