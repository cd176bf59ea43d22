/* A project's instructions for the model. */
#pragma once

#include "worker/tools/call.h"

/*
 * After the commit: sends the rules files below the workspace that cover a resolved path. The agent
 * knows which of them the model already has.
 */
void rules_send_deeper(struct call *call, const char *path);
