/* Prompts: turns, and the slash commands that are the supervisor's. */
#pragma once

#include "ui/acp/session.h"

void turn_prompt(struct session *session, struct request *request, const cJSON *params);
void turn_cancel(struct session *session, struct request *request, const cJSON *params);
bool turn_on_end(void *session, struct msg *msg);
/* If no turn runs, starts the prompt that waits, or else the turn that the agent wants. */
void turn_start_next(struct session *session);
/* Answers the prompt of a command that was only waiting for its question to be answered. */
void turn_end_command(struct session *session);

/* The agent's displays: it has news for the model, or its own commands have changed. */
void turn_take_wake(struct session *session, cJSON *update);
void turn_take_commands(struct session *session, cJSON *update);
void turn_send_commands(struct session *session);
