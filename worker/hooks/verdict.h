/* What a hook's answer means. */
#pragma once

#include "worker/hooks/hook.h"

/*
 * Reads the hook's output and errors, and puts what there is to tell in the call's text. refused is
 * exit code 2. trouble says how else it went wrong without refusing anything, or is NULL.
 */
enum hook_status verdict_read(struct hook *hook, bool refused, const char *trouble);
/* The start of what the hook wrote to standard error, after a colon, or "". The caller frees it. */
char *verdict_errors(const struct hook *hook);
