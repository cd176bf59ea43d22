/* Views take the prompt's place and its keys. They stack, and only the top one shows. */
#pragma once

#include "ui/tui/term/key.h"
#include "ui/tui/text/editor.h"

/* The first member of each kind of view, which is allocated and is freed when it closes. */
struct view {
    /* Adds at most height rows. */
    void (*draw)(struct view *view, struct sheet *sheet, int width, int height);
    void (*key)(struct view *view, const struct key *key);
    void (*choose)(struct view *view, int index); /* a click on a choice; may be NULL */
    void (*release)(struct view *view);
    const char *hints; /* keys and what they do, separated by tabs */
    struct view *below;
};

void view_open(struct view *view);
void view_close(struct view *view);
struct view *view_top(void);

/* Gets the line, or NULL if the person gave up. */
typedef void view_entered(const char *line);
/* Asks for one line. A secret one is not shown. */
void view_ask_line(const char *title, const char *explanation, const char *initial, bool secret,
    view_entered *entered);
/* Adds the row of a one-line editor, with a placeholder while it is empty. */
void view_draw_input(
    struct editor *editor, struct sheet *sheet, int width, const char *placeholder);
