/* The way to the supervisor. What is sent before it can listen is held back until it can. */
#pragma once

#include "lib/chan.h"

#define NO_BYTES ((struct bytes){ "", 0 })

struct reply {
    enum service_state state;
    const char *name;
    int64_t number;
    struct bytes data;
};

typedef void link_replied(void *context, const struct reply *reply);

extern struct chan *supervisor;

/* words begins with the service (see UI_REQUEST). replied may be NULL. Returns the request's id. */
int64_t link_request(
    const char *const *words, struct bytes data, link_replied *replied, void *context);
/* words begins with the name of one of the supervisor's commands. */
void link_command(const char *const *words);
/* The session is ready, or the set-up has begun. */
void link_release(void);
bool link_on_reply(void *context, struct msg *msg);
