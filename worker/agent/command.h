/* Prompts that are commands to the agent, such as /compact. They work in every front end. */
#pragma once

#include "lib/json.h"
#include "worker/agent/fault.h"

/*
 * Takes up a prompt, which is a JSON array of blocks. Returns the reason to end the turn, or NULL
 * if the model is to answer.
 */
const char *command_take_prompt(const struct buf *prompt, struct fault *fault);
/* A quick test of a prompt, which no command fails. */
bool command_may_be(const struct buf *prompt);
bool command_is_builtin(const char *name);
/* Sends the front end every command as an available_commands_update, if they have changed. */
void command_announce(void);
/* For what adds to that list: appends an ACP AvailableCommand, and returns it. hint may be "". */
cJSON *command_add(cJSON *list, const char *name, const char *description, const char *hint);
