/* Keeping the root of the package caches below its size. */
#pragma once

#include <stdint.h>

#define TRIM_DEFAULT_MIB 20480

/*
 * Returns a lock that keeps a project's caches from being removed. If they alone were found to be
 * over most bytes, and nobody is using them, they start afresh.
 */
int trim_claim(const char *project, int64_t most);
/* At most once an hour, starts a process that removes the least recently used projects. */
void trim_start(const char *root, int64_t most);
/* Ends that process. The next one goes on from what it has measured. */
void trim_stop(void);
/* Removes a tree, following no link. */
void trim_remove(int parent, const char *name);
