/* Home directories as a cell sees them. */
#pragma once

#include <stdbool.h>

/* Hides other users' homes. Comes before the grants, which may show parts of them. */
void home_hide_others(void);
/* Rebuilds the person's home from its ordinary entries, toolchains and the project's caches. */
void home_rebuild(void);
/* Whether that has already shown path to be absent, which saves looking for it. */
bool home_lacks(const char *path);
