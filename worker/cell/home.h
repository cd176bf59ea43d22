/* Home directories as a cell sees them. */
#pragma once

/* Hides other users' homes. Comes before the grants, which may show parts of them. */
void home_hide_others(void);
/* Rebuilds the person's home from its ordinary entries, toolchains and the project's caches. */
void home_rebuild(void);
