/*
 * Chat Completions. The decoder has a file of its own, as servers differ so much in their streams.
 */
#pragma once

#include "worker/agent/wire/reply.h"

/*
 * The opaque object of a reasoning part is either {field}, the member that its text arrived in, or
 * {detail}, one entry of reasoning_details. That of a call holds members to return with it.
 */
bool chat_event(struct reply *reply, const char *type, const cJSON *event);
void chat_finish(struct reply *reply);
