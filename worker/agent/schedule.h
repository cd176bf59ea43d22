/* Prompts that come by the clock: /loop and the scheduler's tools. */
#pragma once

#include "lib/frame.h"
#include "lib/json.h"
#include "worker/agent/fault.h"

/* The handler of SUP_SCHEDULES. */
bool schedule_on_stored(void *context, struct msg *msg);
/* The SUP_REQUESTs kept, not-kept and unschedule. Passes over any other. */
void schedule_on_request(const char *verb, const char *text);
/* In a turn that the person did not ask for, no schedule can be made to outlast the earlier ones.
 */
void schedule_note_turn(bool by_person);
/* Until the next is due: 0 if one is, and -1 if there is none. */
int64_t schedule_left_ms(void);
/* Gives the model the prompt of one that is due. Returns whether there was one. */
bool schedule_fire(void);

/* /loop. Returns the reason to end the turn, or NULL if the model is to answer. */
const char *schedule_loop_command(const char *argument, struct fault *fault);
bool schedule_create_tool(const cJSON *arguments, char **text);
bool schedule_list_tool(const cJSON *arguments, char **text);
bool schedule_delete_tool(const cJSON *arguments, char **text);
