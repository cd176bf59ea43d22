/* The variables that the cell sets on top of those that the supervisor let through. */
#pragma once

#include "lib/strv.h"

/* On the cell's loopback; below the ephemeral range, and no well-known program's. */
#define PROXY_PORT 23128

/* Appends the next job's NAME=value entries. */
void environment_build(struct strv *entries);
