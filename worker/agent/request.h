/* The body of the next request. It is kept, so that each message is encoded only once. */
#pragma once

#include "lib/buf.h"

/* The whole conversation for the model in use. Valid until the next call. */
const struct buf *request_body(void);
/* A low guess at the tokens in that body. */
int64_t request_estimate(void);
/* A request of one message, apart from the conversation. */
void request_side(struct buf *out, const char *system, const char *question);
