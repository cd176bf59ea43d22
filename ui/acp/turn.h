/* Prompts and turns. */
#pragma once

#include "ui/acp/session.h"

void turn_prompt(struct session *session, struct request *request, const cJSON *params);
void turn_cancel(struct session *session, struct request *request, const cJSON *params);
bool turn_on_end(void *session, struct msg *msg);
/*
 * If no turn runs, starts the prompt that waits, or else the turn that the agent wants. Before the
 * first prompt comes the question of trust that the launch could not put.
 */
void turn_start_next(struct session *session);
/* A command's question is over: answers the prompt that was only that command, or starts it. */
void turn_end_command(struct session *session);
/* The agent's display that it has news for the model. */
void turn_take_wake(struct session *session, cJSON *update);
