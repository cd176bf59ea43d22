/* A text being typed: its cursor, readline's keys, undo, and its rows. Zero is empty. */
#pragma once

#include "ui/tui/term/key.h"
#include "ui/tui/text/sheet.h"

#define UNDO_DEPTH 64

struct editor {
    struct buf text, killed;
    size_t cursor;
    int width;   /* at which it was last drawn */
    bool typing; /* the last change was a letter, so the next joins its undo step */
    struct {
        char *text;
        size_t cursor;
    } undo[UNDO_DEPTH];
    int undo_len;
};

/* Where a motion leads from an offset. */
typedef size_t editor_motion(const struct editor *editor, size_t from);
editor_motion editor_left, editor_right, editor_line_start, editor_line_end;

/* Replaces the bytes from start up to end, and leaves the cursor after the new text. */
void editor_replace(struct editor *editor, size_t start, size_t end, const char *text);
void editor_insert(struct editor *editor, const char *text);
void editor_set(struct editor *editor, const char *text);
/* Deletes between two offsets, in either order, and keeps the text for a yank. */
void editor_kill(struct editor *editor, size_t one, size_t other);
void editor_undo(struct editor *editor);
/* Moves to the row above (-1) or below (1). Returns false if there is none. */
bool editor_move_row(struct editor *editor, int step);
/* Returns whether the key was one for editing. */
bool editor_key(struct editor *editor, const struct key *key);
/* Appends a Markdown table row for each of those keys. */
void editor_describe_keys(struct buf *out);
/* Adds at most height rows, around the cursor's. */
void editor_draw(struct editor *editor, struct sheet *sheet, int width, int height, bool focused);
void editor_free(struct editor *editor);
/* Pasted bytes as text: valid, without NUL, and with newlines for line ends. */
char *editor_clean(struct bytes pasted);
