/* A channel: frames over a socket, with incoming ones gated by a table of routes. */
#pragma once

#include "lib/frame.h"

#define ANY_STATE (~0U)
/* In a route, for a relay. CHILD_FAILED itself is never routed. */
#define ANY_MESSAGE CHILD_FAILED
#define CHAN_FIRST_STATE 1U

struct chan;
struct event_base;

/* A message is accepted in the states of the mask. It has one of the two handlers. */
struct route {
    enum msg_type type;
    unsigned states;
    bool (*handle)(void *context, struct msg *msg); /* false ends the peer */
    void (*take)(void *context, struct msg *msg);   /* where any values will do */
    unsigned next;                                  /* if not 0, the state that it leads to */
};

struct peer {
    const char *name;
    const struct route *routes; /* ends with one that has no states */
    /*
     * Called once when the peer hangs up (cause is NULL), reports CHILD_FAILED or breaks the
     * protocol. The channel is dead but still the owner's to chan_free().
     */
    void (*ended)(void *context, const char *cause);
};

/* Takes fd. Without a base, sending blocks and messages arrive only in chan_wait(). */
struct chan *chan_new(int fd, const struct peer *peer, void *context, struct event_base *base);
/* Accepts NULL, and may be called from the channel's own handlers. Unsent frames are dropped. */
void chan_free(struct chan *chan);
/* The same for one that is kept somewhere, which becomes NULL. */
#define chan_drop(slot) (chan_free(*(slot)), *(slot) = NULL)
/* From the next message on, it is another owner's. */
void chan_hand_over(struct chan *chan, const struct peer *peer, void *context);
/* chan may be NULL. */
void chan_set_state(struct chan *chan, unsigned state);
unsigned chan_state(const struct chan *chan);
/* Ends the peer with that cause, a constant, after ms. 0 lifts the deadline. Needs a base. */
void chan_set_deadline(struct chan *chan, int64_t ms, const char *cause);
int chan_fd(const struct chan *chan);

/* chan_send(chan, TYPE, TEXT(a), NUM(b)). Descriptors stay the caller's. chan may be NULL. */
#define chan_send(chan, ...) CHAN_SEND(chan, __VA_ARGS__, (struct field){ 0 })
#define CHAN_SEND(chan, type, ...) chan_send_fields(chan, type, (struct field[]){ __VA_ARGS__ })
void chan_send_fields(struct chan *chan, enum msg_type type, const struct field *fields);
/* Sends a message that has been received. */
#define chan_forward(chan, msg) chan_send_fields(chan, (msg)->type, (msg)->field)
/* How many bytes wait to be sent. */
size_t chan_backlog(const struct chan *chan);
/* Blocks until everything is sent or the peer is gone. */
void chan_flush(struct chan *chan);
/* Back-pressure: while sink has a backlog, source is not read. */
void chan_throttle(struct chan *source, struct chan *sink);

/*
 * Waits up to timeout_ms (-1: forever) for input and handles what came. Returns false if nothing
 * came or the channel is now dead. Not for use inside the same channel's handlers.
 */
bool chan_wait(struct chan *chan, int timeout_ms);
