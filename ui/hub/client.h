/* The clients: their coming and going, and what they may say. */
#pragma once

#include <bsd/sys/queue.h>

#include "lib/chan.h"

/* The current one may be dropped in the loop. */
#define CLIENTS_EACH(each) \
    for (struct client *each = LIST_FIRST(&clients), *each##_next = NULL; \
         each && (each##_next = LIST_NEXT(each, link), true); each = each##_next)

/* A request's id carries its client's serial in the upper half. The hub's own serial is 0. */
#define SERIAL_SHIFT 32
#define REQUEST_MASK ((INT64_C(1) << SERIAL_SHIFT) - 1)

enum client_kind {
    CLIENT_INTERFACE,
    CLIENT_SINGLE,  /* kigi -p, which hears only its own turn */
    CLIENT_VISITOR, /* a dashboard, which hears a summary, and when the session is ready */
};

/* An interface gets the journal between WAITING and LIVE, and nothing live before that. */
enum client_phase { CLIENT_WAITING, CLIENT_RECALLING, CLIENT_LIVE, CLIENT_DISMISSED };

struct client {
    LIST_ENTRY(client) link;
    struct chan *chan;
    int64_t serial;
    enum client_kind kind;
    enum client_phase phase;
    int64_t question; /* the one that it has been shown */
    size_t allowance; /* of backlog that is no sign of a stall: the journal, or one large frame */
};

extern LIST_HEAD(client_list, client) clients;

void client_join(const char *verb, const struct strv *flags, int fd);
/* Sends SUP_EXIT, and nothing after it. */
void client_dismiss(struct client *client, int64_t status, const char *error);
/* Passes a frame on, or drops a client that has stopped reading. client may be NULL. */
void client_pass(struct client *client, const struct msg *msg);
struct client *client_find(int64_t serial);
/* Who awaits the rows of a report, or with a name the end of that command. May be NULL. */
struct client *client_awaiting(const char *finished_command);
/* How many are attached, dashboards aside. */
int client_count(void);
