/* What the supervisor has asked for, and the ways to answer. */
#pragma once

#include "lib/chan.h"

struct request {
    struct chan *supervisor;
    struct strv setup, words;
    const char *const *operands;
    struct strv places; /* the workspaces' directories that it concerns */
    size_t limit;
    bool json, everywhere;
};

extern struct request request;
