/* Grapheme clusters: what a reader takes for one character, and how wide it is. */
#pragma once

#include "lib/buf.h"

struct glyph {
    size_t len;     /* in bytes, at least 1 */
    uint32_t first; /* its first code point; U+FFFD for an invalid byte */
    int width;      /* in columns; 0 if it must not reach a terminal as it is */
    bool single;    /* first is all of it */
};

/* The cluster at the start of text, which is not empty. */
struct glyph glyph_scan(const char *text, size_t len);
/* Where the cluster that ends at offset begins. */
size_t glyph_before(const char *text, size_t offset);
/* A number for a printable cluster: its code point, or one beyond Unicode if it has several. */
uint32_t glyph_code(const char *text, const struct glyph *glyph);
bool glyph_is_compound(uint32_t code);
/* Appends the UTF-8 of a code. */
void glyph_write(struct buf *out, uint32_t code);
