/* The keeper's part in the network: what lets ordinary programs find the proxy and its aides. */
#pragma once

#include <sys/types.h>

#include "lib/chan.h"
#include "worker/cell/plan.h"
#include "worker/cell/view.h"

/* Where the cell finds the files that are made for it. */
#define NET_FOLDER "net"
#define NET_DIRECTORY PLAN_OWN_DIRECTORY "/" NET_FOLDER
#define NET_AGENT_SOCKET "ssh-agent"

/* Begins the slow part of net_prepare(), which must follow before any command does. */
void net_read_settings(const struct view *view);
/* Serves SUP_PREPARE_NETWORK. */
void net_prepare(const struct view *view, const struct strv *aides, struct chan *supervisor);
/* Before each job: sets its variables, and renews the stand-ins for files in /etc. */
void net_refresh(struct strv *environment);

/* Opens the usual listeners, and those that entries need, from now on. */
void net_open(struct chan *to, const struct view *view, bool agent);
/* Init opens the usual listeners while it awaits the view, and the keeper keeps them for that. */
void net_open_ahead(struct chan *keeper);
bool net_on_listeners(void *context, struct msg *msg);
/* Serves SUP_LISTEN. */
void net_listen(const struct strv *entries);
/* Whether the proxy holds a TCP port of the cell. */
bool net_holds(int port);

/* Whether a live socket of that user is the other end of client. owners is a sock_diag socket. */
bool net_visitor_is(int client, int owners, uid_t user);
/* Connects to a server on the cell's loopback, or returns -1. */
int net_visit(int port);
