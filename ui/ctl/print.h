/* Standard output of a subcommand. */
#pragma once

#include "lib/buf.h"

enum style { STYLE_PLAIN, STYLE_HEADING, STYLE_FAINT, STYLE_GOOD, STYLE_BAD };

/* Looks at the terminal and the locale, so it comes before confinement. */
void print_start(void);
/* The columns of the terminal, or 0 for anything else. */
size_t print_columns(void);
/* Adds foreign text to out, with control characters spelled out. */
void print_add(struct buf *out, enum style style, const char *text);
/* The columns that valid UTF-8 takes. */
size_t print_width(const char *text, size_t len);
/* Writes what print_add() made, and empties it. A failed write ends the program. */
void print_flush(struct buf *out);
/* Writes bytes as they are, but to a terminal as print_add() would. */
void print_raw(const char *data, size_t len);
