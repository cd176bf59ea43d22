#include "ui/acp/transport.h"

#include <errno.h>
#include <event2/event.h>
#include <poll.h>
#include <unistd.h>

#include "lib/log.h"
#include "ui/acp/rpc.h"
#include "ui/acp/server.h"
#include "ui/acp/session.h"

#define STDIO_CLIENT 1
#define READ_SIZE 65536
#define LINE_LIMIT_MIB 48

static struct chan *websocket;
static struct event *input;
static struct buf line;
static bool overlong, ended;

static void end_line(void) {
    if (overlong)
        rpc_fail(&(struct request){ STDIO_CLIENT, xstrdup("null") }, RPC_INVALID_REQUEST,
            "a message may be at most %d MiB", LINE_LIMIT_MIB);
    else if (strspn(buf_text(&line), " \t\r") < line.len)
        rpc_receive(STDIO_CLIENT, (struct bytes){ line.data, line.len });
    overlong = false;
    buf_free(&line);
}

static void end_input(void) {
    ended = true;
    event_del(input);
    session_close_all();
}

static void on_input(evutil_socket_t fd, short what, void *unused) {
    static char data[READ_SIZE];
    ssize_t got = read(fd, data, sizeof(data));
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0) {
        end_line();
        end_input();
        return;
    }
    for (const char *at = data, *end = data + got; at < end;) {
        const char *newline = memchr(at, '\n', (size_t)(end - at)), *stop = newline ? newline : end;
        overlong |= line.len + (size_t)(stop - at) > (size_t)LINE_LIMIT_MIB << 20;
        if (!overlong)
            buf_add(&line, at, (size_t)(stop - at));
        if (newline)
            end_line();
        at = newline ? newline + 1 : end;
    }
}

/* Waiting for the editor is the back-pressure. Without a reader, the sessions are of no use. */
static void write_line(const struct buf *message) {
    for (size_t sent = 0; sent < message->len;) {
        ssize_t count = write(STDOUT_FILENO, message->data + sent, message->len - sent);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, -1);
        else if (errno != EINTR)
            fatal("cannot write to standard output: %m");
    }
}

void transport_send(int64_t client, struct buf *message) {
    if (websocket) {
        chan_send(websocket, WS_TEXT, NUM(client), BUF(message));
        return;
    }
    buf_putc(message, '\n');
    write_line(message);
}

static bool on_text(void *context, struct msg *msg) {
    int64_t client = msg_num(msg);
    if (client > 0)
        rpc_receive(client, msg_bytes(msg));
    return client > 0;
}

static bool on_closed(void *context, struct msg *msg) {
    int64_t client = msg_num(msg);
    rpc_forget(client);
    session_orphan(client);
    return true;
}

static bool on_remark(void *context, struct msg *msg) {
    log_to_stderr(msg_text(msg));
    return true;
}

/* If kigi-ws has failed, the supervisor hears why, and ends this process. */
static void on_websocket_ended(void *context, const char *cause) {
    if (cause)
        fatal("%s", cause);
}

void transport_start(int link) {
    static const struct route routes[] = { { WS_TEXT, ANY_STATE, on_text },
        { WS_CLOSED, ANY_STATE, on_closed }, { WS_REMARK, ANY_STATE, on_remark }, { 0 } };
    static const struct peer peer = { "kigi-ws", routes, on_websocket_ended };
    if (link >= 0) {
        websocket = chan_new(link, &peer, NULL, server.loop);
        close(STDIN_FILENO);
        return;
    }
    input = event_new(server.loop, STDIN_FILENO, EV_READ | EV_PERSIST, on_input, NULL);
    if (input == NULL || event_add(input, NULL) < 0)
        fatal("cannot watch standard input");
}

bool transport_has_ended(void) {
    return ended;
}
