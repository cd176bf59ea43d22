/* Building the JSON and the Markdown that a client is sent. */
#pragma once

#include "lib/json.h"

/* An object of strings, from names and values. A NULL value leaves its name out. */
#define OBJECT(...) \
    build_object((const char *const[]){ __VA_ARGS__ }, \
        sizeof((const char *const[]){ __VA_ARGS__ }) / sizeof(char *))
cJSON *build_object(const char *const *pairs, size_t count);
/* Moves value into object, in place of any member of that name. Returns object. */
cJSON *build_with(cJSON *object, const char *name, cJSON *value);
/* An update of that kind whose content is text. */
cJSON *build_chunk(const char *kind, const char *text);
/* Appends text to the content of a tool call. */
void build_add_text(cJSON *content, const char *text);
/* The same in a code block, which nothing in the text can close. */
void build_add_code(cJSON *content, const char *text);
/*
 * Appends a diff for each hunk of a unified diff. Text before the diff's head is added as it is.
 * Returns the line of the first hunk, or 0.
 */
long build_add_diff(cJSON *content, const char *path, const char *unified);
