/* Tool calls that are open: their diffs, and the output of those that run. */
#pragma once

#include "ui/acp/session.h"

/* The agent's tool_call and tool_call_update. */
void call_show(struct session *session, cJSON *update);
void call_show_update(struct session *session, cJSON *update);
/*
 * The id of the waiting call of that kind (any, for NULL) that a question's text is most likely
 * about, or NULL. It only places the question, which says for itself what is being asked.
 */
const char *call_match(struct session *session, const char *kind, const char *request);
void call_drop_all(struct session *session);

bool call_on_started(void *session, struct msg *msg);
bool call_on_output(void *session, struct msg *msg);
bool call_on_recall(void *session, struct msg *msg);
