/* What kigi-acp was launched with, and its way to further supervisors. */
#pragma once

#include "lib/chan.h"

struct server {
    struct event_base *loop;
    struct strv flags;
    const char *directory;
    /* Only for wording and convenience: the supervisors enforce what follows from it. */
    bool remote;
};

extern struct server server;

/* Gets the front end of a new supervisor, or -1 and the flag that this client may not set. */
typedef void server_opened(void *context, int fd, const char *refused);

/*
 * Starts a supervisor with these flags after the launch's own, and a subcommand's operands. Until
 * server_release(), it counts.
 */
void server_open(
    const struct strv *flags, const char *const *operands, server_opened *opened, void *context);
void server_release(void);
/* Whether as many supervisors are running as may. */
bool server_is_full(void);
/* A route's handler for what is of no use to a client. */
bool server_ignore(void *context, struct msg *msg);
