/* Plan mode and the other modes, as commands and keys. */
#pragma once

#include <stdbool.h>

/* Whether plan mode is on, or will be with the next prompt. */
bool plan_is_chosen(void);
/* /plan [off|TASK] */
void plan_command(const char *argument);
void plan_show(const char *unused);
/* Shift+Tab: ask, plan, accept edits, auto. */
bool plan_cycle_mode(void);
