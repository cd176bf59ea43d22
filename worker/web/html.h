/* HTML as readable text, marked up much like Markdown. */
#pragma once

#include "lib/buf.h"

/* Appends the text of a page in UTF-8: its title, then its <main> or else all. Links are absolute.
 */
void html_render(struct buf *out, const struct buf *source, const char *url);
