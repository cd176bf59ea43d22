/* The person's own git configuration, as far as a cell gets to know it. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

extern struct identity {
    struct strv hook_paths; /* each core.hooksPath, for every repository */
    struct buf excludes;    /* the patterns that git ignores everywhere */
} identity;

/* Reads the configuration, while the host's files are still in sight. */
void identity_load(void);
/* Adds a copy without credentials to the plan, as ~/.gitconfig. */
void identity_put(void);
