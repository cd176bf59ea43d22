/* The event as a hook receives it. */
#pragma once

#include "worker/hooks/hook.h"

/* Appends one line of JSON with kigi's field names, Claude's and, in its files, Cursor's. */
void payload_print(struct buf *out, const struct hook *hook);
/* PreToolUse as pre_tool_use, for the caller to free. */
char *payload_snake_case(const char *event);
