/* Cutting Markdown into the passages that are indexed. */
#pragma once

#include "lib/buf.h"

/* Zero, but for the first three, is before the first passage. */
struct chunker {
    const char *rest;
    size_t limit, overlap;

    struct bytes passage;
    int64_t line; /* on which it begins */
    int64_t lines_passed;
};

/*
 * Moves to the next passage, or returns false. One ends before a heading, or else at the last line
 * that fits; only then does the next repeat whole lines of it, up to overlap bytes.
 */
bool chunk_next(struct chunker *chunker);
