/* Allocation that cannot fail, scoped cleanup, and string tests. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KIGI_VERSION "0.1.0"

#define NITEMS(array) (sizeof(array) / sizeof((array)[0]))
/* An allocated object with these initial values. */
#define NEW(type, ...) memcpy(xcalloc(1, sizeof(type)), &(type){ __VA_ARGS__ }, sizeof(type))
#define PRINTF(text, first) __attribute__((format(printf, text, first)))
#define AUTO_FREE __attribute__((cleanup(cleanup_pointer)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_fd)))
/* A NULL-terminated array of strings that lives until the end of the block. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

void cleanup_pointer(void *pointer_address);
void cleanup_fd(const int *fd);

void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xstrndup(const char *text, size_t len) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) PRINTF(1, 0) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));
/* Frees *slot and stores a copy of text, which may be NULL or *slot itself. */
void xreplace(char **slot, const char *text);
/* Stores a formatted message in *cause, for the caller to free, and returns false. */
bool fail(char **cause, const char *format, ...) PRINTF(2, 3);

/* The first, unless that is NULL. */
const char *either(const char *first, const char *second);
/* NULL equals nothing. */
bool streq(const char *a, const char *b);
bool is_empty(const char *text);
bool has_prefix(const char *text, const char *prefix);
bool has_suffix(const char *text, const char *suffix);
/* The position of word in a NULL-terminated array, or -1. */
int word_index(const char *const *words, const char *word);
/* Whether path is directory or lies below it. Both are absolute and normal. */
bool path_within(const char *path, const char *directory);
int64_t monotonic_ms(void);
