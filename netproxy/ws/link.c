#include "netproxy/ws/link.h"

#include <bsd/sys/queue.h>
#include <errno.h>
#include <event2/event.h>
#include <wslay/wslay.h>

#include "lib/log.h"

/* A peer that falls this far behind is dropped. It can reconnect, and holds up no other. */
#define BACKLOG_LIMIT (96U << 20)
#define BACKLOG_MESSAGES 500000U
/* What is read from one peer before the others have their turn. */
#define TURN_SIZE (1U << 20)

struct link {
    LIST_ENTRY(link) entry;
    int64_t client; /* its number for kigi-acp, or 0 */
    const struct carrier *carrier;
    void *context;
    wslay_event_context_ptr frames;
    struct event *readable, *writable;
    size_t read_this_turn;
    bool overrun;
};

struct event_base *link_loop;
static struct chan *translator;
static LIST_HEAD(, link) links = LIST_HEAD_INITIALIZER(links);

static ssize_t outcome(wslay_event_context_ptr frames, ssize_t count) {
    if (count <= 0)
        wslay_event_set_error(frames,
            count < 0 && (errno == EAGAIN || errno == EINTR) ? WSLAY_ERR_WOULDBLOCK
                                                             : WSLAY_ERR_CALLBACK_FAILURE);
    return count > 0 ? count : -1;
}

static ssize_t read_some(
    wslay_event_context_ptr frames, uint8_t *data, size_t len, int flags, void *context) {
    struct link *link = context;
    errno = EAGAIN;
    ssize_t got =
        link->read_this_turn < TURN_SIZE ? link->carrier->read(link->context, data, len) : -1;
    link->read_this_turn += got > 0 ? (size_t)got : 0;
    return outcome(frames, got);
}

static ssize_t write_some(
    wslay_event_context_ptr frames, const uint8_t *data, size_t len, int flags, void *context) {
    struct link *link = context;
    return outcome(frames, link->carrier->write(link->context, data, len));
}

static int make_mask(wslay_event_context_ptr frames, uint8_t *mask, size_t len, void *context) {
    arc4random_buf(mask, len);
    return 0;
}

static void on_message(wslay_event_context_ptr frames,
    const struct wslay_event_on_msg_recv_arg *message, void *context) {
    struct link *link = context;
    const char *text = message->msg_length ? (const char *)message->msg : "";
    if (message->opcode == WSLAY_TEXT_FRAME)
        link->carrier->received(link->context, link, (struct bytes){ text, message->msg_length });
    else if (message->opcode == WSLAY_BINARY_FRAME)
        wslay_event_queue_close(frames, WSLAY_CODE_UNSUPPORTED_DATA, NULL, 0);
}

static void dismiss(struct link *link) {
    if (link->client)
        chan_send(translator, WS_CLOSED, NUM(link->client));
}

static void drop(struct link *link) {
    dismiss(link);
    LIST_REMOVE(link, entry);
    event_free(link->readable);
    event_free(link->writable);
    wslay_event_context_free(link->frames);
    link->carrier->closed(link->context);
    free(link);
}

/* Answers to pings count too, which wslay queues by itself. */
static bool is_behind(const struct link *link) {
    return wslay_event_get_queued_msg_length(link->frames) > BACKLOG_LIMIT ||
        wslay_event_get_queued_msg_count(link->frames) > BACKLOG_MESSAGES;
}

static void on_ready(evutil_socket_t fd, short what, void *context) {
    struct link *link = context;
    link->read_this_turn = 0;
    bool broken = wslay_event_recv(link->frames) < 0 || wslay_event_send(link->frames) < 0;
    bool reads = wslay_event_want_read(link->frames), writes = wslay_event_want_write(link->frames);
    if (broken || link->overrun || is_behind(link) ||
        (!writes && (!reads || wslay_event_get_close_sent(link->frames)))) {
        drop(link);
        return;
    }
    /* TLS may hold more input than the socket shows, so one that was cut short comes back too. */
    if (writes || link->read_this_turn >= TURN_SIZE)
        event_add(link->writable, NULL);
    if (!reads)
        event_del(link->readable);
}

struct link *link_new(int fd, const struct carrier *carrier, void *context) {
    static const struct wslay_event_callbacks callbacks = { .recv_callback = read_some,
        .send_callback = write_some,
        .genmask_callback = make_mask,
        .on_msg_recv_callback = on_message };
    struct link *link = xcalloc(1, sizeof(*link));
    *link = (struct link){ .carrier = carrier,
        .context = context,
        .readable = event_new(link_loop, fd, EV_READ | EV_PERSIST, on_ready, link),
        .writable = event_new(link_loop, fd, EV_WRITE, on_ready, link) };
    int result = carrier->is_client
        ? wslay_event_context_client_init(&link->frames, &callbacks, link)
        : wslay_event_context_server_init(&link->frames, &callbacks, link);
    if (result < 0 || !link->readable || !link->writable || event_add(link->readable, NULL) < 0)
        fatal("cannot set up a WebSocket connection");
    wslay_event_config_set_max_recv_msg_length(link->frames, STRANGER_LIMIT);
    LIST_INSERT_HEAD(&links, link, entry);
    event_active(link->readable, EV_READ, 0);
    return link;
}

void link_admit(struct link *link) {
    static int64_t last_client;
    dismiss(link);
    link->client = ++last_client;
    wslay_event_config_set_max_recv_msg_length(link->frames, MESSAGE_LIMIT);
}

bool link_is_admitted(const struct link *link) {
    return link->client != 0;
}

/* kigi-acp never waits for this process, so waiting for it is safe, and bounds what is held here.
 */
void link_forward(const struct link *link, struct bytes text) {
    chan_send(translator, WS_TEXT, NUM(link->client), BYTES(text.data, text.len));
    chan_flush(translator);
}

void link_send(struct link *link, struct bytes text) {
    const struct wslay_event_msg message = { WSLAY_TEXT_FRAME, (const uint8_t *)text.data,
        text.len };
    /* A message is left out only if the link is then dropped, so that none goes missing unseen. */
    link->overrun |= is_behind(link);
    if (!link->overrun)
        wslay_event_queue_msg(link->frames, &message);
    event_active(link->writable, EV_WRITE, 0);
}

static bool on_text(void *context, struct msg *msg) {
    int64_t client = msg_num(msg);
    struct bytes text = msg_bytes(msg);
    struct link *link = NULL;
    LIST_FOREACH (link, &links, entry)
        if (client && link->client == client)
            link_send(link, text);
    return true;
}

void link_remark(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    chan_send(translator, WS_REMARK, TEXT(text));
}

/* When kigi-acp has ended, the supervisor hears why, and ends this process. */
void link_setup(int fd) {
    static const struct route routes[] = { { WS_TEXT, ANY_STATE, on_text }, { 0 } };
    static const struct peer peer = { "kigi-acp", routes };
    translator = chan_new(fd, &peer, NULL, link_loop);
}
