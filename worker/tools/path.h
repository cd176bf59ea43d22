/*
 * Names of files. Every function that returns a plain char pointer leaves it to the caller to free.
 */
#pragma once

#include "lib/strv.h"

char *path_join(const char *directory, const char *name);
char *path_parent(const char *path);
/* path as seen from directory: a part of path itself, or ".", or all of it if it lies elsewhere. */
const char *path_relative(const char *path, const char *directory);
/*
 * As realpath(3), from the resolved directory base, but the end of the path need not exist.
 * Returns NULL with errno set for a loop or a name that is too long.
 */
char *path_resolve(const char *path, const char *base);
/* The same by the text alone, looking at no file. */
char *path_clean(const char *path, const char *base);
/* Whether both name one existing file. */
bool path_same(const char *one, const char *other);
/* Appends, sorted, the paths in directory that end in suffix, in any case, and are not hidden. */
bool path_list(const char *directory, const char *suffix, struct strv *paths);
/* Appends top, then each directory on the way down to bottom, and bottom. */
void path_descend(const char *top, const char *bottom, struct strv *levels);
