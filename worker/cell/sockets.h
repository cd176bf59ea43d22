/* The host's Unix sockets, where Landlock is too old to keep tools from connecting to them. */
#pragma once

#include <stdbool.h>

/* To be called while the keeper is still in the host's network namespace. */
void sockets_start(void);
/* Masks those that are in sight. */
void sockets_mask(void);
/* Masks one that a walk came upon, unless it may be the cell's own. suspect is as in git.h. */
void sockets_found(const char *path, bool suspect);
