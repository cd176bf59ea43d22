/* The rules of .gitignore files, which hold with or without a repository. */
#pragma once

#include "lib/util.h"

#define AUTO_IGNORE __attribute__((cleanup(ignore_free)))

/* One file's rules. The chain runs outwards, and an inner rule beats an outer one. */
struct ignore {
    struct ignore *outer;
    size_t base_len; /* of the absolute path that its patterns are relative to */
    struct ignore_rule *rules;
    size_t count;
};

/* Adds the rules of a file, which may be missing. */
void ignore_read(struct ignore *ignore, int directory, const char *name);
/* The chain for the directories of the repository above the workspace, and its info/exclude. */
struct ignore *ignore_read_above(const char *workspace);
/* path is absolute. */
bool ignore_matches(const struct ignore *ignore, const char *path, bool is_directory);
void ignore_free(struct ignore *ignore);
void ignore_free_chain(struct ignore *ignore);
