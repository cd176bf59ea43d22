/* The person's own commands, which run in the sandbox and join the conversation. */
#pragma once

#include <stdbool.h>

void shell_run(const char *command);
bool shell_is_running(void);
/* Returns whether there was one to cancel. */
bool shell_cancel(void);
