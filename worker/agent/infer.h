/* One round: the conversation goes to the model, and a whole reply comes back. */
#pragma once

#include "worker/agent/fault.h"
#include "worker/agent/wire/reply.h"

/*
 * Retries as needed. On failure or cancellation, reply holds what the last attempt received.
 * patient is as for fetch_retry().
 */
bool infer_reply(struct reply *reply, bool patient, struct fault *fault);
/* Asks one question apart from the conversation, without tools and without showing the answer. */
bool infer_side(const char *system, const char *question, struct buf *answer, struct fault *fault);
/* What such questions have cost since a turn last reported it. */
extern struct usage infer_side_usage;
