/* Markdown with YAML front matter. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* Appends a file's contents as valid UTF-8, with no byte order mark, and LF for CRLF and for CR. */
void front_add_clean(struct buf *out, const struct buf *contents);
/*
 * Appends the front matter of text, which is clean, to fields as pairs, and points *body
 * past it. A key is in lower case with hyphens, however it was written (whenToUse, when_to_use).
 * A list repeats its key, and a nested key follows its parent's after a dot. Text without front
 * matter is all body.
 */
bool front_parse(const char *text, struct strv *fields, const char **body, char **cause);
/* The value of a field that is a switch. */
bool front_flag(const struct strv *fields, const char *name, bool fallback);
