/*
 * One client. It is always at some step: a function that does what it can without waiting, and is
 * called again after every event until it names another.
 */
#pragma once

#include "netproxy/proxy/company.h"
#include "netproxy/proxy/flow.h"
#include "netproxy/proxy/gate.h"
#include "netproxy/proxy/hello.h"
#include "netproxy/proxy/http.h"
#include "netproxy/proxy/resolve.h"

#define CONN_LIMIT 4096
#define HANDSHAKE_SECONDS 30

struct conn;
typedef void conn_step(struct conn *conn);

enum refusal { REFUSAL_MALFORMED, REFUSAL_BLOCKED, REFUSAL_UNREACHABLE };

/* How a client is spoken to. */
struct dialect {
    bool tunnels;
    conn_step *connected;
    /* Queues the bad news. If NULL, the client is reset. */
    void (*refuse)(struct conn *conn, enum refusal refusal, const char *text);
};

/* Where clients come from. */
struct entrance {
    int64_t listener; /* or -1 */
    int port;         /* or a LISTEN_ value */
    struct strv own;  /* entries allowed to it alone */
};

struct conn {
    LIST_ENTRY(conn) link;
    conn_step *step; /* NULL ends it */
    const struct dialect *dialect;
    struct event *wake, *deadline;
    bool expired;
    struct stream client, origin;
    struct flow up, down;
    struct buf input; /* the head or greeting that is being read */

    int64_t listener;
    struct strv own, granted; /* entries: its entrance's, and those allowed once */
    int64_t question;         /* that holds it, or 0 */
    char *wanted;             /* the entry that it is held for */
    bool declined;

    struct host target;
    bool direct;         /* the client speaks HTTP to target, as if there were no proxy */
    const char *aide;    /* whose client this is, as PROXY_HANDOVER names it, or NULL */
    bool admitted;       /* target has passed */
    struct host address; /* of target, if numeric */
    const struct company *company;
    struct lookup *lookup;
    size_t next_address;
    int dial_error;

    struct http_head request;
    bool answered; /* the final head of the response has been passed on */
    bool presents; /* the request carries the credential */
    bool reused, last;
    struct hello hello;
};

/* Serves at most limit clients at a time. */
void conn_init(struct event_base *base, size_t limit);
/* Takes fd. The caller names the first step. NULL if there are too many clients. */
struct conn *conn_new(int fd);
/* The same, and starts on what the entrance calls for. */
void entrance_admit(int fd, const struct entrance *entrance);
/* The oldest connection that is at a step, or NULL. */
struct conn *conn_find(conn_step *step);
/* Cuts the clients of a listener. */
void conn_cut_listener(int64_t listener);
/* After a change of policy: cuts what it forbids, and releases what it allows. */
void conn_review(void);
void conn_answer(int64_t question, enum network_verdict verdict);

/* Moves on. Unless seconds is 0, expired is set once they have passed. */
void conn_next(struct conn *conn, conn_step *step, int seconds);
/* Has the step called again, once other connections have had their turn. */
void conn_wake(struct conn *conn);
/* Pumps one direction. Never returns FLOW_BUSY. */
enum flow_result conn_pump(struct conn *conn, struct flow *flow);
/* Reads an HTTP head into input. Returns as stream_line() does. */
int conn_read_head(struct conn *conn, struct stream *from);
/* Rules on a name or, if resolved, on an address of target. */
struct gate_ruling conn_judge(const struct conn *conn, const struct host *host, bool resolved);
/* Closes the way to the origin, and forgets that target passed. */
void conn_hang_up(struct conn *conn);

/* Each of these ends the connection. */
void conn_finish(struct conn *conn);
void conn_reset(struct conn *conn);
void conn_refuse(struct conn *conn, enum refusal refusal, const char *format, ...) PRINTF(3, 4);
/* Also tells the supervisor. An entry for remedy, unless it is NULL, would help. */
void conn_block(struct conn *conn, const char *reason, const struct host *remedy);

/* Steps that start the work of another file. */
conn_step dial_start;      /* checks target, connects, and goes on to dialect->connected */
conn_step exchange_start;  /* an HTTP client */
conn_step exchange_send;   /* its request, once the origin is connected */
conn_step present_request; /* the same in a presenter, which gets that connection first */
conn_step socks_start;
conn_step tunnel_start; /* checks the TLS server name, then relays */
conn_step tunnel_relay;
