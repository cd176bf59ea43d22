/* A project's instructions for the model. */
#pragma once

#include "worker/tools/call.h"

/*
 * Names, in the call's text, the rules files below the workspace that cover a resolved path and
 * that no earlier call has named.
 */
void rules_mention(struct call *call, const char *path);
