/* A list to choose from, narrowed by typing. */
#pragma once

#include "ui/tui/text/menu.h"
#include "ui/tui/view/view.h"

/* Gets the value once the picker has closed, or NULL if the person gave up. */
typedef void picker_chosen(const char *value);

struct picker {
    struct view view;
    char *title;
    struct menu menu;
    struct editor query;
    picker_chosen *chosen;
    picker_chosen *preview; /* if set, it gets each value that is selected */
    const char *empty;      /* what to say while there are no items */
    bool takes_query;       /* with no match, what was typed is the value */
};

/* The caller adds the items, now or later. */
struct picker *picker_open(const char *title, picker_chosen *chosen);
/* The open picker with that callback, or NULL. */
struct picker *picker_find(picker_chosen *chosen);
