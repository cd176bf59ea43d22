/*
 * Screen contents: rows of styled cells. Text becomes cells only through row_add(), which spells
 * out whatever is not printable, so that no sheet can hold an escape sequence. Zero is empty.
 */
#pragma once

#include "lib/buf.h"

#define AUTO_ROW __attribute__((cleanup(row_free)))
#define AUTO_SHEET __attribute__((cleanup(sheet_free)))
/* STYLE(ink), STYLE(ink, attributes) or STYLE(ink, attributes, paper). */
#define STYLE(...) ((struct style){ __VA_ARGS__ })
#define PLAIN STYLE(INK_TEXT)
#define MUTED STYLE(INK_MUTED)
#define FAINT STYLE(INK_FAINT)

/* The theme gives each its colour. */
enum ink {
    INK_TEXT,
    INK_MUTED,
    INK_FAINT,
    INK_ACCENT,
    INK_BLUE,
    INK_CYAN,
    INK_GREEN,
    INK_YELLOW,
    INK_RED,
    INKS
};
enum paper { PAPER_BASE, PAPER_PANEL, PAPER_CHOSEN, PAPER_ADDED, PAPER_REMOVED, PAPERS };
enum { BOLD = 1, ITALIC = 2, UNDERLINE = 4, INVERSE = 8, STRIKE = 16, CURSOR = 32 };

struct style {
    uint8_t ink, attributes, paper;
};

/* A wide character is followed by a cell of width 0, so an index is a column. */
struct cell {
    uint32_t code;
    struct style style;
    uint8_t width;
};

/* What a click on a row means. */
enum target { TARGET_NONE, TARGET_ENTRY, TARGET_CHOICE, TARGET_PROMPT, TARGET_SESSION };

struct row {
    struct cell *cell;
    int len, capacity;
    uint8_t paper; /* of what follows the cells */
    enum target target;
    int index; /* of the entry or choice */
};

struct sheet {
    struct row *row;
    int len, capacity;
};

enum wrap { WRAP_WORDS, WRAP_ANYWHERE, WRAP_CLIP };

extern int row_tab_width;

void row_add(struct row *row, struct style style, const char *text, size_t len);
void row_puts(struct row *row, struct style style, const char *text);
void row_printf(struct row *row, struct style style, const char *format, ...) PRINTF(3, 4);
/* Adds one narrow character until the row is width long. */
void row_repeat(struct row *row, struct style style, const char *character, int width);
void row_pad(struct row *row, int width);
/* Adds the columns of other from start up to end. */
void row_copy(struct row *row, const struct row *other, int start, int end);
/* Adds all of other, and takes its paper and its target. */
void row_append(struct row *row, const struct row *other);
/* Adds other so that it ends at width, and clips the row to make room. */
void row_justify(struct row *row, const struct row *other, int width);
void row_cut(struct row *row, int width);
/* The same, ending in an ellipsis if anything was cut. */
void row_clip(struct row *row, int width);
/* Pads to width, and puts the row's paper behind the cells from start that have none. */
void row_paint(struct row *row, int start, int width);
/* Toggles attributes in the columns from start up to end. */
void row_mark(struct row *row, int start, int end, unsigned attributes);
/* Inverts each occurrence of needle in either letter case. Returns whether there is one. */
bool row_find(struct row *row, const char *needle, bool invert);
/* Appends the text of those columns, without trailing spaces. */
void row_text(struct buf *out, const struct row *row, int start, int end);
void row_free(struct row *row);

/* A new last row, valid until the next one is added. */
struct row *sheet_add(struct sheet *sheet);
/* Adds a line as one row or several. */
void sheet_wrap(struct sheet *sheet, const struct row *line, int width, enum wrap wrap);
/* The same for each line of text. */
void sheet_text(
    struct sheet *sheet, struct style style, struct bytes text, int width, enum wrap wrap);
/* Puts first before the row at from, and rest before each later row. */
void sheet_indent(
    struct sheet *sheet, int from, struct style style, const char *first, const char *rest);
void sheet_paper(struct sheet *sheet, int from, enum paper paper);
/* Frames the rows from there on, which are at most width - 4 wide. title may be NULL. */
void sheet_box(
    struct sheet *sheet, int from, int width, struct style border, const struct row *title);
/* Adds copies of the rows of other from start up to end. */
void sheet_copy(struct sheet *sheet, const struct sheet *other, int start, int end);
void sheet_truncate(struct sheet *sheet, int len);
void sheet_free(struct sheet *sheet);

struct bytes bytes_of(const char *text);
struct bytes bytes_in(const struct buf *buf);
/* Takes the first line off rest, without its newline. Returns false when there is none left. */
bool bytes_next_line(struct bytes *rest, struct bytes *line);
size_t bytes_count_lines(struct bytes text);
