/* Starting a child on another processor than its parent, so that the two work side by side. */
#pragma once

#include <sys/types.h>

/* As fork(). The child stays off its parent's processor until it ends or calls spread_end(). */
pid_t spread_fork(void);
/* Call it only after a message from the parent, which may not have moved the child before then. */
void spread_end(void);
