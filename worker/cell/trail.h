/* Resolving a path while keeping note of everything that its meaning depends on. */
#pragma once

#include <sys/stat.h>

#include "lib/strv.h"
#include "worker/tools/path.h"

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
/* Takes the way to a directory that was just followed as known, until it is told to forget. */
void trail_remember(const struct trail *trail);
void trail_forget(void);

const char *path_name(const char *path) __attribute__((returns_nonnull));
/* What a link points to, or NULL. */
char *path_read_link(const char *path);
/* Opens path if no part of it is a link. With O_PATH | O_NOFOLLOW, the last part may be one. */
int path_open(int directory, const char *path, int flags);
