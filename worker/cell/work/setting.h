/* The person's and the administrator's settings, as the supervisor passed them. */
#pragma once

#include "lib/strv.h"

/* The person's number or else the fallback, and at most the administrator's. */
int64_t setting_limit(const char *name, int64_t fallback);
/* The person's switch or else the fallback, unless the administrator has it off. */
bool setting_flag(const char *name, bool fallback);
/* Whether the person accepted this offer for the project. */
bool setting_allows(const char *item);
