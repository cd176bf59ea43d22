/* Markdown with YAML front matter. */
#pragma once

#include "lib/strv.h"

/*
 * Appends the front matter of text, which has LF line ends, to fields as pairs, and points *body
 * past it. A key is in lower case with hyphens, however it was written (whenToUse, when_to_use).
 * A list repeats its key, and a nested key follows its parent's after a dot. Text without front
 * matter is all body.
 */
bool front_parse(const char *text, struct strv *fields, const char **body, char **cause);
/* The value of a field that is a switch. */
bool front_flag(const struct strv *fields, const char *name, bool fallback);
