/* The slash commands that are not the agent's, which takes its own out of a prompt. */
#pragma once

#include "ui/acp/session.h"

bool command_is_known(const char *prompt);
/* Runs a known one, and answers the request. */
void command_run(struct session *session, struct request *request, const char *prompt);
/* Tells the client these and the agent's. */
void command_announce(struct session *session);
/* The agent's display that its own have changed. */
void command_take_agents(struct session *session, cJSON *update);

bool command_on_row(void *session, struct msg *msg);
bool command_on_reply(void *session, struct msg *msg);
bool command_on_task(void *session, struct msg *msg);
