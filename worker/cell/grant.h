/* The places that were asked for by name: the workspace, its git directory and the grants. */
#pragma once

#include <stdbool.h>

/* Adds them to the plan. One that must not be given is fatal. */
void grant_collect(void);
/* Once all that is hidden is known, keeps each of them reachable as it was spelled. */
void grant_keep_links(void);
/* Whether a resolved path lies in a part of the kigi home that a tool may be given to write. */
bool grant_is_state(const char *path);
