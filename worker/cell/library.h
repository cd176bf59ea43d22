/* The user's skills, commands, agents and plugins, which every cell can read and none can change.
 */
#pragma once

#include <stdbool.h>

/* Walks the user's skills while the policy is awaited, to spare library_put() that time. */
void library_look_ahead(const char *home, const char *kigi_home);
/* Before the grants: makes the data directory of a plugin that is granted its own. */
void library_prepare(void);
/* Before the seals: shows those directories and what their links lead to, and has all of it sealed.
 */
void library_put(void);
/* False spares a launch the job that reads them. */
bool library_may_have_plugins(void);
