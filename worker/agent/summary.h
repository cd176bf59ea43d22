/*
 * A summary of the conversation's first items, by the model in use. The model gets them as a plain
 * transcript in pieces that fit its window, so this works however far the window is exceeded.
 */
#pragma once

#include "worker/agent/fault.h"

struct summary_order {
    size_t items;
    const char *focus; /* the person's wish, or "" */
    int64_t window;
    size_t limit; /* of the summary, in bytes */
    /* For other notes than a hand-over: the item to begin at, and what to write. */
    size_t first;
    const char *instructions;
};

bool summary_write(struct summary_order order, struct buf *summary, struct fault *fault);
