/* A NULL-terminated list of owned strings, also used as name and value pairs. Zero is empty. */
#pragma once

#include "lib/util.h"

#define AUTO_STRV __attribute__((cleanup(strv_free)))

struct strv {
    char **item;
    size_t len;
};

#define STRV_EACH(text, list) \
    for (const char *text = NULL, *const *text##_at = strv_items(list); (text = *text##_at); \
         text##_at++)
#define PAIRS_EACH(name, value, list) \
    for (const char *name = NULL, *value = NULL, *const *name##_at = strv_items(list); \
         (name = name##_at[0]) && (value = name##_at[1]); name##_at += 2)

/* The items as a NULL-terminated array, even when there are none or list is NULL. */
const char *const *strv_items(const struct strv *list) __attribute__((returns_nonnull));
/* Adds text itself, which the list will free. */
void strv_adopt(struct strv *list, char *text);
void strv_add(struct strv *list, const char *text);
void strv_add_once(struct strv *list, const char *text);
void strv_add_all(struct strv *list, const char *const *words);
/* Adds the non-empty pieces of text between any of the separators. */
void strv_split(struct strv *list, const char *text, const char *separators);
bool strv_has(const struct strv *list, const char *text);
void strv_sort(struct strv *list);
char *strv_join(const struct strv *list, const char *separator);
void strv_free(struct strv *list);

/* Adds a pair, unless value is NULL. A name may repeat. */
void pairs_add(struct strv *pairs, const char *name, const char *value);
void pairs_add_num(struct strv *pairs, const char *name, int64_t value);
/* Replaces the value of the first pair of that name, or adds one. */
void pairs_set(struct strv *pairs, const char *name, const char *value);
/* The first value of that name, or NULL. */
const char *pairs_get(const struct strv *pairs, const char *name);
/* The same, with "" for a missing one. */
const char *pairs_text(const struct strv *pairs, const char *name) __attribute__((returns_nonnull));
int64_t pairs_num(const struct strv *pairs, const char *name, int64_t fallback);
