/* A list narrowed by a fuzzy query. A long one is searched in slices, so typing never waits. */
#pragma once

#include "ui/tui/term/key.h"
#include "ui/tui/text/sheet.h"

#define MENU_MATCHES 500

/* Offsets into the menu's strings. */
struct menu_item {
    uint64_t letters; /* a bit for each kind of byte in the folded label */
    uint32_t folded, len, label, detail, value;
};

struct menu_ranking {
    struct {
        int item, score;
    } match[MENU_MATCHES];
    int len, total;
};

/* Zero is empty. */
struct menu {
    struct buf strings;
    struct menu_item *item;
    int len, capacity;
    bool prefers_short; /* else ties keep the order in which they were added */
    char *query;        /* folded, or NULL before the first search */
    int searched;
    struct menu_ranking shown, growing;
    int selected, top;
};

/* A NULL value is the label, and a NULL detail none. terms, if not NULL, match instead. */
void menu_add(
    struct menu *menu, const char *label, const char *detail, const char *value, const char *terms);
/* Starts a search, unless it is the one in force. */
void menu_search(struct menu *menu, const char *query);
/* Searches one slice. Returns whether more is left. */
bool menu_work(struct menu *menu);
/* The selected value, once the search is complete, or NULL. */
const char *menu_value(struct menu *menu);
void menu_select(struct menu *menu, const char *value);
/* Returns whether the key moved the selection. */
bool menu_key(struct menu *menu, const struct key *key);
void menu_draw(struct menu *menu, struct sheet *sheet, int width, int height);
void menu_free(struct menu *menu);
