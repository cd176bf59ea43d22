/* Plan mode. It is a member of the session's sandbox, so it is enforced, saved and forked with it.
 */
#pragma once

#include "supervisor/access.h"

/* The command: on, off, or next, which begins it with the next prompt. */
bool plan_command(const struct strv *words, char **reply);
/* Before a turn: begins it, if that was asked for. */
bool plan_begin_turn(char **cause);
/* "on", "next" or "off". */
const char *plan_status(void);
/* enter_plan_mode, or with a plan exit_plan_mode. The question's context is the call. */
void plan_ask(const char *plan, access_done *done, void *call);
