/* Themes, and their colours as far as a terminal can show them. */
#pragma once

#include "ui/tui/text/sheet.h"

enum depth { DEPTH_NONE, DEPTH_16, DEPTH_256, DEPTH_TRUE };

struct theme {
    const char *name, *aliases, *description;
    bool light, needs_truecolor;
    uint32_t ink[INKS], paper[PAPERS];
};

/* Ends with a NULL name. */
extern const struct theme themes[];

/* By name or alias, in either letter case, or NULL. */
const struct theme *theme_find(const char *name);
/* Appends the sequence that selects a style. Below 256 colours it uses the terminal's palette. */
void theme_select(struct buf *out, const struct theme *theme, enum depth depth, struct style style);
