/*
 * The window on the transcript. A place is an entry and a row in it, never a distance from the
 * top, so only what is in sight is ever laid out.
 */
#pragma once

#include "ui/tui/entry.h"

/* Adds exactly height rows. */
void scrollback_draw(struct sheet *sheet, int width, int height);
/* In minimal mode: adds what is newly final to done, and the rest to live. */
void scrollback_split(struct sheet *done, struct sheet *live, int width, bool all);

/* Down for a positive number. */
void scrollback_scroll(int rows);
/* The same in halves of the window. */
void scrollback_page(int halves);
/* Goes to the end, and stays there as it grows. */
void scrollback_follow(void);
/* Forgets every place, since the entries have gone. */
void scrollback_start_over(void);

/* Gives the keys to the scrollback, with that entry selected, or with -1 the last in sight. */
void scrollback_select(int index);
struct entry *scrollback_selected(void);
/* Selects the next entry in a direction; of the given kind, unless that is negative. */
void scrollback_step(int direction, int kind);
void scrollback_fold(struct entry *entry, enum fold fold);
/* Opens them all, or closes them if they are open; of the given kind, unless that is negative. */
void scrollback_fold_all(int kind);
/* Looks for text, from the selection backwards. */
void scrollback_search(const char *text);
/* Returns false if nothing is being sought. */
bool scrollback_search_again(int direction);
/* Returns whether a search was showing. */
bool scrollback_end_search(void);
