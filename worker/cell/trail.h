/* Resolving a path while keeping note of everything that its meaning depends on. */
#pragma once

#include <sys/stat.h>

#include "lib/strv.h"
#include "worker/tools/path.h"

#define PATH_WILDCARDS "*?[\\"
#define AUTO_TRAIL __attribute__((cleanup(trail_free)))

struct trail {
    char *path;   /* without symbolic links; a missing tail is kept as written */
    size_t found; /* the length of the part that exists */
    bool exists;
    struct stat info; /* of that part */
    struct strv hops; /* each link followed, and each directory left through ".." */
};

/* Follows path, which is relative to the directory base unless it is absolute. */
struct trail trail_follow(const char *base, const char *path);
void trail_free(struct trail *trail);
/*
 * Whether a directory, once seen, is taken as known. That is for a cell's start, when none of its
 * tools runs yet. Each call forgets what was seen so far.
 */
void trail_remember(bool from_now_on);

const char *path_name(const char *path) __attribute__((returns_nonnull));
/* Whether text has a wildcard or a backslash, which takes the next character literally. */
bool path_is_pattern(const char *text);
/* What a link points to, or NULL. */
char *path_read_link(const char *path);
/* Opens path if no part of it is a link. With O_PATH | O_NOFOLLOW, the last part may be one. */
int path_open(int directory, const char *path, int flags);
