/* Approvals and other questions. A request is shown whole, and takes no key typed before it. */
#pragma once

#include "lib/frame.h"

bool question_on_ask(void *context, struct msg *msg);
bool question_on_withdrawn(void *context, struct msg *msg);
bool question_on_secret(void *context, struct msg *msg);
/* choice is NULL if the person has left it unanswered. */
typedef void question_answered(const char *choice, const char *reason);
/* Shows the SUP_ASK of another session, which has that name. */
struct view *question_relay(struct msg *ask, const char *session, question_answered *answered);
/* Whether the supervisor is waiting for an answer. */
bool question_is_open(void);
/* The interface's own question, with "No" preselected. */
void question_confirm(
    const char *title, const char *text, const char *yes, void (*confirmed)(void));
