/* A session in one of kigi's worktrees, and the trees that it came from (the setting original). */
#pragma once

/* Keeps their .env files hidden, and has what was denied or protected there be so in the copy. */
void original_put(void);
