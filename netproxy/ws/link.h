/* A WebSocket connection after its handshake, and the way from it to kigi-acp. */
#pragma once

#include <sys/types.h>

#include "lib/chan.h"

#define MESSAGE_LIMIT (48U << 20)
/* For a peer that has not yet given the secret. */
#define STRANGER_LIMIT 65536U

struct link;

/* What lies under a link. Reading and writing are as for a non-blocking socket. */
struct carrier {
    bool is_client;
    ssize_t (*read)(void *context, void *data, size_t len);
    ssize_t (*write)(void *context, const void *data, size_t len);
    void (*received)(void *context, struct link *link, struct bytes text);
    /* The link is gone. The socket is still open. */
    void (*closed)(void *context);
};

extern struct event_base *link_loop;

/* Takes the socket to kigi-acp. */
void link_setup(int fd);
/* Has kigi-acp print a line on standard error. */
void link_remark(const char *format, ...) PRINTF(1, 2);

/* It starts out as a stranger's: its messages are small, and kigi-acp does not know it. */
struct link *link_new(int fd, const struct carrier *carrier, void *context);
/* Makes it a client that kigi-acp has not seen before, in place of any that it was. */
void link_admit(struct link *link);
bool link_is_admitted(const struct link *link);
/* To kigi-acp, and to the peer. */
void link_forward(const struct link *link, struct bytes text);
void link_send(struct link *link, struct bytes text);
