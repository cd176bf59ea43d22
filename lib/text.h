/* Turning foreign bytes into text that is safe to store or show. */
#pragma once

#include "lib/buf.h"

#define TEXT_BOM "\xef\xbb\xbf"
#define TEXT_REPLACEMENT "\xef\xbf\xbd"

/* The length of the UTF-8 character at data, or 0 if there is no valid one. */
size_t text_decode(const char *data, size_t len, uint32_t *codepoint);
/* Whether a character could drive a terminal or reorder text. Newline and tab cannot. */
bool text_is_deceptive(uint32_t c);
/* Appends data with each invalid byte replaced by U+FFFD. */
void text_add_valid(struct buf *out, const char *data, size_t len);
/* The same, with control and bidirectional characters spelled out. Keeps newline and tab. */
void text_add_visible(struct buf *out, const char *data, size_t len);
