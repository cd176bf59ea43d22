/*
 * Full-text search over titles, prompts and answers. The index is only a cache of the journals:
 * each search brings it up to date, and one that is lost or damaged is built again. Each host has
 * its own, and none uses a write-ahead log, so the home may be on NFS.
 */
#pragma once

#include "worker/sessions/shelf.h"

struct hit {
    struct stored session; /* its directory is the shelf's */
    char *excerpt;
    double rank; /* lower is better */
};

/* Zero is empty. */
struct hits {
    struct hit *hit;
    size_t len;
};

/*
 * Appends the best sessions of one place's shelf that have all the words, or words that begin so.
 */
void index_search(
    const char *place, const struct shelf *shelf, const char *const *words, struct hits *hits);
