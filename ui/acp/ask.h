/* The supervisor's questions, as session/request_permission or, if open-ended, as a form. */
#pragma once

#include "ui/acp/session.h"

bool ask_on_question(void *session, struct msg *msg);
bool ask_on_withdrawn(void *session, struct msg *msg);
/* A client's response to the request with that id. result is NULL for an error. */
void ask_take_response(int64_t client, int64_t id, const cJSON *result);
bool ask_awaits(const struct session *session, int64_t id);
bool ask_is_open(const struct session *session, const char *kind);
/* Answers the open question, if any, with no. */
void ask_decline(struct session *session);
/* The question stays open, but its client need not answer. ask_repeat() puts it to the next. */
void ask_leave_client(struct session *session);
void ask_repeat(struct session *session);
void ask_withdraw(struct session *session);
