/* From a page's bytes to UTF-8. */
#pragma once

#include "lib/buf.h"

/*
 * Appends body as valid UTF-8. Its encoding is that of a byte order mark, else of the content type,
 * else of the markup's own declaration, else UTF-8 if it is that, else Windows-1252.
 */
void charset_decode(struct buf *out, const struct buf *body, const char *type, bool is_markup);
