/* Plan mode and the other modes, as commands and keys. */
#pragma once

#include <stdbool.h>

/* For the status line: whether plan mode is on, or wanted for the next prompt. Else NULL. */
const char *plan_label(void);
/* A prompt is ready. Returns whether it must wait for plan mode to begin. */
bool plan_holds_prompt(void);
/* The supervisor has answered a plan command. */
void plan_on_answer(bool succeeded);
/* /plan [off|TASK] */
void plan_command(const char *argument);
void plan_show(const char *unused);
/* Shift+Tab: ask, plan, accept edits, auto. */
bool plan_cycle_mode(void);
