/* Skills: what the model is told of them, and loading one for it or for a slash command. */
#pragma once

#include "lib/frame.h"
#include "lib/json.h"

#define SKILL_HELP "Load a skill's instructions, by its name in the list of skills."

/* The handler of a SUP_REPLY from the job skills. */
bool skill_on_reply(void *context, struct msg *msg);
/* Has them read again, if forced or if that has not just been done. */
void skill_reload(bool forced);
/* As a turn begins. It waits only for the first reading, or if a command may name a new skill. */
void skill_begin_turn(bool is_command);
/* Before each request: takes up the latest reading, and a skill's effort and model. */
void skill_prepare_request(void);
void skill_end_turn(void);

/* Appends the list for the system prompt. */
void skill_list(struct buf *out);
/* Appends an ACP AvailableCommand for each that the person can run. */
void skill_add_commands(cJSON *commands);
/* If text is a skill's slash command, adds its instructions to the conversation. */
void skill_take_command(const char *text);

bool skill_tool(const cJSON *arguments, char **text);
bool skill_tool_is_of_use(void);
