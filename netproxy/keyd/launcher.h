/* The process that starts uplinks, which the confined service cannot. It sees no key or request. */
#pragma once

#include <sys/types.h>

/* Forks it. To be called before the key is read. */
void launcher_start(void);
/* Returns a socket that gets LAUNCHER_USER and then leads to a new uplink, or -1. */
int launcher_launch(uid_t user);
/* Readable once the launcher has ended. */
int launcher_fd(void);
