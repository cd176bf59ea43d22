/* What the supervisor has asked for, and the ways to answer. */
#pragma once

#include "lib/chan.h"

struct request {
    struct chan *supervisor;
    struct strv setup, words;
    struct strv facts; /* for the answer */
    int journal;
    const char *const *operands;
    struct strv places; /* the workspaces' directories that it concerns */
    size_t limit;
    bool json, everywhere;
};

extern struct request request;

/* Frames go out in batches, so that the supervisor is not woken for each. */
void request_queue(enum msg_type type, const struct field *fields);
/* Both are lists of directories, or NULL. */
void request_confine(const char *const *readable, const char *const *writable);
