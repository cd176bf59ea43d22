/* What the interface asks of the agent, apart from prompts. */
#pragma once

#include "lib/frame.h"

/* The handler of SUP_REQUEST. */
bool aside_on_request(void *context, struct msg *msg);
/* Takes what the person has said during the turn into the conversation. Returns whether any was. */
bool aside_submit(void);
bool aside_is_waiting(void);
/* Forgets the words that came too late for the turn, which the interface sends as a prompt. */
void aside_drop(void);
