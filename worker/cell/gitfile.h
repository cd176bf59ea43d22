/*
 * Git's configuration and pointer files. Settings are pairs in the file's order, each named
 * section.key or section.subsection.key with the section and key in lower case.
 */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* Appends settings. Returns false at the first thing that git would not read the same way. */
bool gitfile_parse_config(struct bytes text, struct strv *settings);
/* The same from a file. One that is absent holds nothing; one that is unreadable is a fault. */
bool gitfile_read_config(const char *path, struct strv *settings);
void gitfile_print_setting(struct buf *out, const char *name, const char *value);
/* Whether a name matches one of the shell patterns, in which * crosses dots. */
bool gitfile_matches(const char *name, const char *const *patterns);
bool gitfile_is_include(const char *name);
/* A setting's value as an absolute path, in which links and ".." remain. */
char *gitfile_path(const char *value, const char *base, const char *home);
/* The path in a .git, commondir or gitdir file, or NULL. */
char *gitfile_pointer(const char *directory, const char *name);
