/* A parser of server-sent events, fed bytes in any pieces. Zero is ready for use. */
#pragma once

#include "lib/buf.h"

#define SSE_EVENT_LIMIT (48U << 20)

struct sse {
    struct buf line, name, data;
    bool started, after_cr;
};

/* The event's name is "" if it had none. */
typedef void sse_handler(void *context, const char *name, const struct buf *data);

/* Returns false once an event is over the limit. */
bool sse_feed(struct sse *sse, struct bytes input, sse_handler *handle, void *context);
void sse_free(struct sse *sse);
