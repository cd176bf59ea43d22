/* What the person did at the terminal. */
#pragma once

#include "lib/buf.h"

enum key_kind { KEY_TEXT, KEY_NAMED, KEY_PASTE, KEY_MOUSE, KEY_REPORT };

/*
 * Names are as in the manual: "a", "Space", "Ctrl+C", "Shift+Enter", "F2". The mouse has Click,
 * Drag, Release, MiddleClick, WheelUp and WheelDown. The terminal reports FocusIn, FocusOut,
 * KittyKeys, DarkBackground and LightBackground.
 */
struct key {
    enum key_kind kind;
    const char *name;
    const char *text; /* that was typed or pasted */
    int row, column;  /* of the mouse, from 0 */
};

/* Whether it is one of the names, which are separated by spaces. */
bool key_is(const struct key *key, const char *names);
/* Appends a row of a Markdown table. */
void key_describe(struct buf *out, const char *names, const char *help);

/* Loads the terminal's description, so it comes before confinement. */
void key_prepare(const char *terminal, void (*callback)(const struct key *key));
/*
 * Decodes and delivers. Returns whether the end may be half of a sequence: then key_settle() soon.
 */
bool key_feed(const char *data, size_t len);
/* Nothing more came, so what is left was typed by hand. */
void key_settle(void);
