/*
 * cJSON without its surprises. Parse, print and look up through these functions only.
 * A string keeps \u0000 as the bytes C0 80, and json_print() turns them back.
 */
#pragma once

#include <cjson/cJSON.h>

#include "lib/buf.h"
#include "lib/strv.h"

#define AUTO_JSON __attribute__((cleanup(json_cleanup)))
#define JSON_NUL "\xc0\x80"
#define JSON_EACH(item, parent) \
    for (cJSON *item = json_first(parent); item != NULL; item = item->next)

/*
 * One whole document, or NULL with the offset of the fault in *fault (if not NULL).
 * Invalid UTF-8 and lone surrogates become U+FFFD; a byte order mark is skipped.
 */
cJSON *json_parse(const char *data, size_t len, size_t *fault);
void json_cleanup(cJSON **json);

/* Members by exact name. Each accepts NULL, and treats another type as absent. */
cJSON *json_get(const cJSON *object, const char *name);
cJSON *json_first(const cJSON *parent);
const char *json_string(const cJSON *object, const char *name);
/* The same, with "" for a missing one. */
const char *json_text(const cJSON *object, const char *name) __attribute__((returns_nonnull));
int64_t json_int(const cJSON *object, const char *name, int64_t fallback);
/* Appends the strings of an array member. */
void json_strings(const cJSON *object, const char *name, struct strv *out);

void json_add_strings(cJSON *object, const char *name, const struct strv *list);
cJSON *json_from_pairs(const struct strv *pairs);
/* Appends json on one line, as valid UTF-8, with whole numbers exact. */
void json_print(struct buf *out, const cJSON *json);
/* Appends any bytes as a JSON string. */
void json_quote(struct buf *out, const char *data, size_t len);
