/* Telling a refusal by the sandbox from an ordinary failure. */
#pragma once

#include "worker/tools/call.h"

/* Sends JOB_BLOCKED, and returns true, if the sandbox refuses this access to a resolved path. */
bool blocked_report(struct call *call, const char *path, bool write);
/* Does so for the paths that error messages in a command's output name. */
void blocked_scan(struct call *call, const char *output, bool failed);
