/* The stat index: which contents a file had when it last looked like this. It is only a cache. */
#pragma once

#include <sys/stat.h>

#include "worker/checkpoint/store.h"

struct stamp {
    int64_t inode, size, modified_ns, changed_ns;
};

struct stamp stamp_of(const struct stat *info);
/* Loads the store's index, before a walk. */
void stamp_begin(void);
/* Whether the store is known to hold the file's contents. */
bool stamp_find(const struct stamp *stamp, struct digest *digest);
/* Each file of the walk is noted, and those make the next index. */
void stamp_note(const struct stamp *stamp, const struct digest *digest);
void stamp_end(void);
