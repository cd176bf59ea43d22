/* Writing JSON from templates. */
#pragma once

#include "lib/json.h"

/*
 * Appends a template in which ' stands for ". It takes %s (a string, which is quoted), %p (a cJSON
 * value) and %jd. A leading comma is left out at the start of an array or object.
 */
void emit(struct buf *out, const char *template, ...) PRINTF(2, 3);
/* Appends each member of object, which may be NULL, to the object being written. */
void emit_members(struct buf *out, const cJSON *object);
