/*
 * One socket, plain or TLS. Input is looked at first and taken only once it has been passed on,
 * so that whatever a slow peer has not accepted stays in the kernel.
 */
#pragma once

#include <sys/types.h>

#include "lib/buf.h"
#include "policy/host.h"

/* Results below zero. After STREAM_WAIT the owner is woken when another try makes sense. */
enum { STREAM_WAIT = -1, STREAM_FAILED = -2 };

struct event;
struct event_base;
struct ssl_ctx_st;

struct stream {
    struct event *event; /* NULL while closed */
    struct event *wake;  /* the owner's, activated on every change */
    struct ssl_st *tls;
    bool dry, full;
};

/* Takes fd. stream->wake must be set. */
void stream_open(struct stream *stream, int fd);
int stream_fd(const struct stream *stream);
/* Starts connecting to an address. Returns false with errno set. */
bool stream_connect(struct stream *stream, const struct host *address);
/* 0 once connected; errno says why it failed. */
int stream_connected(struct stream *stream);
/* Drives a TLS handshake with server. 0 once it is verified; cause says why it failed. */
int stream_secure(struct stream *stream, struct ssl_ctx_st *context, const struct host *server,
    const char **cause);
/* The same as the server. */
int stream_accept(struct stream *stream, struct ssl_ctx_st *context);

/* Shows up to max bytes, which last until the next call on any stream. 0 is the end. */
ssize_t stream_peek(struct stream *stream, uint64_t max, const char **data);
/* Takes len bytes of those shown. */
void stream_skip(struct stream *stream, size_t len);
/* Reads until out holds len bytes, and then returns 1. */
int stream_fill(struct stream *stream, struct buf *out, size_t len);
/* Appends up to and with the next newline, and then returns 1. Past limit, fails with EMSGSIZE. */
int stream_line(struct stream *stream, struct buf *out, size_t limit);

ssize_t stream_write(struct stream *stream, const char *data, size_t len);
/* Writes and empties pending. 0 once nothing is left. */
int stream_flush(struct stream *stream, struct buf *pending);
/* Ends the writing half. Returns false if it must be called again. */
bool stream_finish(struct stream *stream);
/* Whether the peer has stopped sending, even if input is still unread. */
bool stream_hung_up(const struct stream *stream);
/* With reset, the peer sees an error instead of an orderly end. Accepts a closed stream. */
void stream_close(struct stream *stream, bool reset);
