/* The system's resolver, run on a few threads so that it holds up no other connection. */
#pragma once

#include <bsd/sys/queue.h>

#include "policy/host.h"

#define LOOKUP_ADDRESSES 16

struct event;
struct event_base;

struct lookup {
    bool done; /* nothing below may be read until then */
    size_t count;
    struct {
        uint8_t bytes[16];
    } address[LOOKUP_ADDRESSES]; /* IPv4 first */
    const char *fault;           /* why there are none */

    struct host host;
    struct event *wake;
    TAILQ_ENTRY(lookup) link;
    bool running;
};

void resolve_init(struct event_base *base);
/* Activates wake when it is done. An address, and localhost, are done at once. */
struct lookup *resolve_start(const struct host *host, struct event *wake);
/* One of the addresses, with the port of the host. */
struct host resolve_address(const struct lookup *lookup, size_t index);
/* Accepts NULL, and a lookup that is not done. */
void resolve_free(struct lookup *lookup);
