/* The difference between two texts, for the person who approves an edit. */
#pragma once

#include "lib/buf.h"

/* Appends a unified diff with three lines of context. old is NULL for a new file. */
void diff_unified(struct buf *out, const char *name, const struct buf *old, const struct buf *new);
