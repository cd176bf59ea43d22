#include "lib/includes.h"

enum { READ_SIZE = 65536, BACKLOG_LIMIT = 1U << 20 };

struct outgoing {
    TAILQ_ENTRY(outgoing) link;
    struct buf frame;
    struct fd_queue fds;
    size_t sent;
};

struct chan {
    int fd;
    const struct peer *peer;
    void *context;
    unsigned state;
    LIST_ENTRY(chan) link; /* among the throttled */
    struct event *readable, *writable, *deadline;
    const char *overdue;
    struct buf input;
    struct fd_queue fds;
    TAILQ_HEAD(queue, outgoing) output;
    size_t backlog;
    struct chan *waits_for;
    bool dead, dispatching, freed;
};

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(FRAME_FDS * sizeof(int))];
};

static LIST_HEAD(, chan) throttled = LIST_HEAD_INITIALIZER(throttled);

static void resume(struct chan *chan) {
    LIST_REMOVE(chan, link);
    chan->waits_for = NULL;
    if (!chan->dead)
        event_add(chan->readable, NULL);
}

static void drop_first(struct chan *chan) {
    struct outgoing *out = TAILQ_FIRST(&chan->output);
    TAILQ_REMOVE(&chan->output, out, link);
    chan->backlog -= out->frame.len;
    fd_queue_close(&out->fds);
    buf_free(&out->frame);
    free(out);

    struct chan *source = NULL, *next = NULL;
    LIST_FOREACH_SAFE (source, &throttled, link, next)
        if (source->waits_for == chan && chan->backlog == 0)
            resume(source);
}

static ssize_t send_some(int fd, const struct outgoing *out) {
    union control control = { 0 };
    struct iovec rest = { out->frame.data + out->sent, out->frame.len - out->sent };
    struct msghdr header = { .msg_iov = &rest, .msg_iovlen = 1 };
    size_t size = out->fds.len * sizeof(int);
    if (size > 0) {
        control.header = (struct cmsghdr){ CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS };
        memcpy(CMSG_DATA(&control.header), out->fds.fd, size);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(size);
    }
    return sendmsg(fd, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* A failed write only drops the frame: the reader reports the end, after the peer's last words. */
static void write_output(struct chan *chan) {
    for (struct outgoing *out; (out = TAILQ_FIRST(&chan->output));) {
        ssize_t sent = send_some(chan->fd, out);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR)) {
            if (chan->writable)
                event_add(chan->writable, NULL);
            return;
        }
        if (sent < 0)
            shutdown(chan->fd, SHUT_WR);
        fd_queue_close(&out->fds);
        if (sent < 0 || (out->sent += (size_t)sent) == out->frame.len)
            drop_first(chan);
    }
}

static void end(struct chan *chan, const char *cause) {
    chan->dead = true;
    if (chan->readable)
        event_del(chan->readable);
    shutdown(chan->fd, SHUT_RDWR);
    if (cause)
        log_debug("%s: %s", chan->peer->name, cause);
    if (chan->peer->ended)
        chan->peer->ended(chan->context, cause);
}

static void end_for(struct chan *chan, const char *offence) {
    AUTO_FREE char *cause = xasprintf("%s broke the protocol: %s", chan->peer->name, offence);
    end(chan, cause);
}

static void dispatch(struct chan *chan, struct bytes frame) {
    struct msg msg;
    bool whole = frame_decode(frame, &chan->fds, &msg);
    const struct route *route = chan->peer->routes;
    while (route->states &&
        ((route->type != msg.type && route->type != ANY_MESSAGE) || !(route->states & chan->state)))
        route++;
    if (whole && route->next)
        chan->state = route->next;
    if (!whole)
        end_for(chan, "a malformed frame");
    else if (msg.type == CHILD_FAILED)
        end(chan, msg_text(&msg));
    else if (route->take)
        route->take(chan->context, &msg);
    else if (!(route->handle ? route->handle(chan->context, &msg) : route->next) && !chan->dead)
        end_for(chan, msg_name(msg.type));
    msg_free(&msg);
}

static void dispatch_input(struct chan *chan) {
    size_t used = 0;
    while (!chan->dead && chan->input.len - used >= FRAME_HEADER) {
        uint32_t len = 0;
        memcpy(&len, chan->input.data + used, FRAME_HEADER);
        if (len > FRAME_MAX)
            end_for(chan, "an oversized frame");
        if (chan->dead || chan->input.len - used - FRAME_HEADER < len)
            break;
        dispatch(chan, (struct bytes){ chan->input.data + used + FRAME_HEADER, len });
        used += FRAME_HEADER + len;
    }
    buf_consume(&chan->input, used);
    if (!chan->dead && chan->input.len == 0 && chan->fds.len > 0)
        end_for(chan, "a stray descriptor");
}

/* Returns whether the channel is still alive. */
static bool read_input(struct chan *chan) {
    union control control = { 0 };
    struct iovec room = { buf_reserve(&chan->input, READ_SIZE), READ_SIZE };
    struct msghdr header = { .msg_iov = &room, .msg_iovlen = 1, .msg_control = &control };
    header.msg_controllen = CMSG_LEN((FRAME_FDS - chan->fds.len) * sizeof(int));
    ssize_t got = recvmsg(chan->fd, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return true;
    if (got > 0 && header.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS) {
        size_t size = control.header.cmsg_len - CMSG_LEN(0);
        memcpy(chan->fds.fd + chan->fds.len, CMSG_DATA(&control.header), size);
        chan->fds.len += size / sizeof(int);
    }

    chan->dispatching = true;
    if (got <= 0) {
        end(chan, NULL);
    } else if (header.msg_flags & MSG_CTRUNC) {
        end_for(chan, "too many descriptors");
    } else {
        buf_commit(&chan->input, (size_t)got);
        dispatch_input(chan);
    }
    chan->dispatching = false;
    bool alive = !chan->dead;
    if (chan->freed)
        chan_free(chan);
    return alive;
}

static void on_ready(evutil_socket_t fd, short what, void *chan) {
    if (what & EV_READ)
        read_input(chan);
    else if (what & EV_WRITE)
        write_output(chan);
    else if (!((struct chan *)chan)->dead)
        end(chan, ((struct chan *)chan)->overdue);
}

struct chan *chan_new(int fd, const struct peer *peer, void *context, struct event_base *base) {
    struct chan *chan = NEW(struct chan, fd, peer, context, CHAN_FIRST_STATE);
    TAILQ_INIT(&chan->output);
    if (base) {
        chan->readable = event_new(base, fd, EV_READ | EV_PERSIST, on_ready, chan);
        chan->writable = event_new(base, fd, EV_WRITE, on_ready, chan);
        chan->deadline = evtimer_new(base, on_ready, chan);
        bool made = chan->readable && chan->writable && chan->deadline;
        fatal_if(!made || event_add(chan->readable, NULL) < 0, "cannot watch %s", peer->name);
    }
    return chan;
}

void chan_free(struct chan *chan) {
    if (chan == NULL)
        return;
    chan->dead = chan->freed = true;
    if (chan->dispatching)
        return;
    if (chan->waits_for)
        resume(chan);
    while (!TAILQ_EMPTY(&chan->output))
        drop_first(chan);
    if (chan->readable) {
        event_free(chan->readable);
        event_free(chan->writable);
        event_free(chan->deadline);
    }
    fd_queue_close(&chan->fds);
    buf_free(&chan->input);
    close(chan->fd);
    free(chan);
}

void chan_hand_over(struct chan *chan, const struct peer *peer, void *context) {
    chan->peer = peer;
    chan->context = context;
}

void chan_set_state(struct chan *chan, unsigned state) {
    if (chan)
        chan->state = state;
}

unsigned chan_state(const struct chan *chan) {
    return chan->state;
}

void chan_set_deadline(struct chan *chan, int64_t ms, const char *cause) {
    chan->overdue = cause;
    event_del(chan->deadline);
    if (ms > 0)
        event_add(chan->deadline, &(struct timeval){ ms / 1000, ms % 1000 * 1000 });
}

int chan_fd(const struct chan *chan) {
    return chan->fd;
}

void chan_send_fields(struct chan *chan, enum msg_type type, const struct field *fields) {
    if (chan == NULL || chan->dead)
        return;
    struct outgoing *out = TAILQ_LAST(&chan->output, queue);
    /* Frames that wait anyway share a write, but descriptors must arrive with their own. */
    bool apart = out == NULL || out->fds.len > 0 || out->frame.len > READ_SIZE / 2;
    for (const struct field *field = fields; field->type; field++)
        apart |= field->type == 'f';
    if (apart) {
        out = xcalloc(1, sizeof(*out));
        TAILQ_INSERT_TAIL(&chan->output, out, link);
    }
    chan->backlog -= out->frame.len;
    frame_encode(&out->frame, &out->fds, type, fields);
    chan->backlog += out->frame.len;
    if (apart)
        write_output(chan);
    if (chan->writable == NULL)
        chan_flush(chan);
}

size_t chan_backlog(const struct chan *chan) {
    return chan->backlog;
}

void chan_flush(struct chan *chan) {
    while (chan && !TAILQ_EMPTY(&chan->output)) {
        poll(&(struct pollfd){ .fd = chan->fd, .events = POLLOUT }, 1, -1);
        write_output(chan);
    }
}

void chan_throttle(struct chan *source, struct chan *sink) {
    if (sink == NULL || sink->backlog < BACKLOG_LIMIT || source->waits_for)
        return;
    source->waits_for = sink;
    LIST_INSERT_HEAD(&throttled, source, link);
    event_del(source->readable);
}

bool chan_wait(struct chan *chan, int timeout_ms) {
    while (chan && !chan->dead && !chan->dispatching) {
        write_output(chan);
        struct pollfd ready = { chan->fd, chan->backlog ? POLLIN | POLLOUT : POLLIN, 0 };
        int count = poll(&ready, 1, timeout_ms);
        if (count == 0 || (count < 0 && errno != EINTR))
            break;
        if (ready.revents & ~POLLOUT)
            return read_input(chan);
    }
    return false;
}
