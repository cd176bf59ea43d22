/* What every part of the hub shares. */
#pragma once

#include "lib/chan.h"

struct hub {
    struct event_base *loop;
    struct chan *leader, *session;
    struct strv flags;  /* that the session was started with */
    struct strv status; /* empty until the session is ready */
    bool attended;      /* else kigi -p began it, and it takes only prompts */
    bool quitting, ended;
};

extern struct hub hub;

void hub_quit(int64_t status);
/* Tells the clients, and exits once they have heard or have had their time. */
void hub_end(int64_t status, const char *error);
/* Ends a session that nobody is attached to and nobody would come back for. */
void hub_settle(void);
