/* Background tasks and schedules: the line that counts them, their pane, and waking for them. */
#pragma once

#include "lib/frame.h"
#include "lib/json.h"
#include "ui/tui/text/sheet.h"

bool tasks_on_message(void *context, struct msg *msg);
/* The displays _schedules and _wake. */
void tasks_on_schedules(const cJSON *update);
void tasks_on_wake(const cJSON *update);
/* Whether the agent wants a turn for its news. It is asked only once. */
bool tasks_take_wake(void);
/* Adds a line, if anything runs or is scheduled. */
void tasks_draw(struct sheet *sheet, int width);
bool tasks_are_running(void);
void tasks_open_pane(const char *unused);
/* Ctrl+B, which in a draft is readline's. */
bool tasks_open_if_no_draft(void);
/* Ctrl+G */
bool tasks_move_command(void);
