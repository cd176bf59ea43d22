/* Elicitation: a server's form, put to the person one question at a time. */
#pragma once

#include "lib/frame.h"
#include "lib/json.h"

/* Takes the request elicitation/create. Outside a call, or with nobody there, it is declined. */
void elicit_begin(const cJSON *params, const cJSON *id);
bool elicit_is_open(void);
/* Withdraws the form, if it is that request's or id is NULL, and tells the server nothing. */
void elicit_drop(const cJSON *id);
/* Withdraws the form, and tells the server that it was cancelled. */
void elicit_give_up(void);
/* The handler of SUP_MCP_ANSWER. */
bool elicit_on_answer(void *context, struct msg *msg);
