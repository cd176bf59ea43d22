/* The index of passages. It holds nothing that the files do not, and is rebuilt when it is damaged.
 */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

struct passage {
    int64_t id, line;
    const char *file;
    double age_days;
    double words;   /* how well they match, where the best match is 1 */
    double meaning; /* the cosine with the query, or NAN */
    double score;
    double repeats; /* its greatest overlap with a passage that ranks before it */
    char *text;
};

struct passages {
    struct passage *item;
    size_t len;
};

/*
 * Brings the index up to date with these files, and compares each of their passages with the query.
 * A patient search spends some seconds on passages that have no vector yet; another, one request.
 */
struct passages index_compare(const struct strv *names, const char *query, bool patient);
/* Fills in a passage's text. */
void index_load(struct passage *passage);
