/* The terminal: its modes, and the fewest bytes that turn one frame into the next. */
#pragma once

#include "ui/tui/term/theme.h"

struct tty {
    int width, height;
    enum depth depth; /* that the terminal has */
    bool has_alternate_screen, has_kitty_keys;
    bool open;
    bool minimal; /* frames go below the cursor, in the terminal's own colours */
};

extern struct tty tty;

/* Reads terminfo, so it comes before confinement. Keys stop echoing. False: it is no terminal. */
bool tty_prepare(const char *name);
void tty_open(bool minimal);
/* Gives the terminal back as it was found. */
void tty_close(void);
void tty_set_theme(const struct theme *chosen);
/* Takes up the new size, and has the next frame drawn whole. */
void tty_resize(void);
/* In minimal mode, puts rows above the next frame for good. */
void tty_print(const struct sheet *rows);
/* Shows a frame in one synchronised write. A cell marked CURSOR gets the cursor. */
void tty_draw(const struct sheet *frame);
/* Sends a sequence of kigi's own. */
void tty_send(const char *sequence);
/* Sends an operating system command whose text, which may be foreign, is made harmless. */
void tty_command(const char *prefix, const char *text);
