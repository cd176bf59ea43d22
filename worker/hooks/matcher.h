/* Which events a hook wants, by kigi's names for tools and by other agents'. */
#pragma once

#include "worker/hooks/hook.h"

/* A matcher that is no regular expression fails the hook. */
bool matcher_applies(struct hook *hook);
/* What Claude calls a tool, for the caller to free. */
char *matcher_claude_name(const char *tool);
