/* Converting between LF and CRLF. A CR that stands alone is an ordinary byte. */
#pragma once

#include "lib/buf.h"

/* Appends data with each CRLF as LF. */
void lines_add_lf(struct buf *out, const char *data, size_t len);
/* Appends data with each bare LF as CRLF. */
void lines_add_crlf(struct buf *out, const char *data, size_t len);
bool lines_mostly_crlf(const struct buf *text);
/* The number of the line that holds the byte at offset. */
size_t lines_number(const struct buf *text, size_t offset);
