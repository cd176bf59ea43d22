/* The person's own commands, which run in the sandbox and reach the model with the next message. */
#pragma once

#include "lib/json.h"

void shell_run(const char *command);
bool shell_is_running(void);
/* Returns whether there was one to cancel. */
bool shell_cancel(void);
/* Adds a content block for each command that the model has not been told of. */
void shell_add_blocks(cJSON *blocks);
