/* The session's proxy: its listeners, its policy, and the person's word on new hosts. */
#pragma once

#include "lib/strv.h"

/* The answers about a host, as pairs. The first is "once". */
extern const char *const network_choices[];

/* Takes a cell's listener. hosts are allowed to it alone. The proxy starts at its first client. */
void network_add_listener(const void *owner, int port, const struct strv *hosts, int fd);
void network_drop_listeners(const void *owner);
/* Returns a connection to the proxy, for one of kigi's own clients. */
int network_connect(const struct strv *hosts);
/* Hands the proxy the session's present policy. */
void network_update(void);
/* A call has ended: handles what the proxy has reported, and forgets "once" and "no". */
void network_collect_reports(void);
void network_stop(void);

/* Appends the hosts granted for this project and for all. */
void network_add_remembered(struct strv *hosts);
/* Whether the mode and the administrator leave the person this choice. */
bool network_may_grant(const char *entry, char **cause);
/* scope is session, project or all. */
bool network_grant(const char *const *entries, const char *scope, char **cause);
