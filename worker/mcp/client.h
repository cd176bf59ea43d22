/* What every part of the client shares. */
#pragma once

#include <event2/event.h>

#include "lib/chan.h"

struct client {
    struct event_base *loop;
    struct chan *supervisor;
    struct strv settings; /* of SUP_MCP_SETUP, without "client." */
    bool attended;
};

extern struct client client;

/* Sets a timer, which is made at its first use. */
void client_after(struct event **timer, int64_t ms, event_callback_fn callback, void *context);
/* Frees a timer, if there is one. */
void client_drop_timer(struct event **timer);
/* The first line of foreign text, cut to at most limit bytes. The caller frees it. */
char *client_excerpt(const char *text, size_t limit);
