/* Path patterns in the manner of gitignore: *, ? and [a-z] within a name, ** across names. */
#pragma once

#include <stdbool.h>

/* What is wrong with a pattern, or NULL. */
const char *glob_fault(const char *pattern);
/*
 * Whether pattern matches path or one of its ancestors. Both are absolute and normal.
 * A final ** also covers the directory before it.
 */
bool glob_covers(const char *pattern, const char *path);
/* The same for path itself only. */
bool glob_matches(const char *pattern, const char *path);
/* Whether something below directory could match. */
bool glob_reaches_below(const char *pattern, const char *directory);
/* fnmatch(3) by UTF-8 characters, whatever the locale. */
bool glob_matches_text(const char *pattern, const char *text, int flags);
/* Makes path absolute and free of ~, . and .., without looking at any file. */
char *path_normal(const char *path, const char *base, const char *home);
/* The same for a pattern: wildcards in base and home stay literal. */
char *glob_anchor(const char *pattern, const char *base, const char *home);
/* The pattern that matches exactly this path. */
char *glob_literal(const char *path);
