#include "worker/mcp/stdio.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/mcp/client.h"

#define READ_SIZE 65536
#define BACKLOG_LIMIT (2 * RPC_MESSAGE_LIMIT)
/* Lines that are no messages, in a row. A banner or a stray log line is common and harmless. */
#define NOISE_LIMIT 100000

static struct {
    int to, from;
    struct event *readable, *writable, *overflow;
    struct buf input, output;
    size_t written;
    int noise;
    void (*lost)(const char *why);
} server;

static void close_with(const char *why) {
    void (*lost)(const char *why) = server.lost;
    if (lost == NULL)
        return;
    server.lost = NULL;
    event_del(server.readable);
    event_del(server.writable);
    close(server.to);
    close(server.from);
    buf_free(&server.input);
    buf_free(&server.output);
    lost(why);
}

/* Returns whether there may be more. */
static bool read_some(void) {
    struct buf *input = &server.input;
    size_t searched = input->len, used = 0;
    ssize_t got = read(server.from, buf_reserve(input, READ_SIZE), READ_SIZE);
    if (got == 0)
        event_del(server.readable); /* the supervisor will say why */
    if (got <= 0)
        return false;
    buf_commit(input, (size_t)got);
    for (const char *end; (end = memchr(input->data + searched, '\n', input->len - searched));) {
        const char *line = input->data + used;
        searched = used = (size_t)(end + 1 - input->data);
        bool is_message = strchr("{[ \xef", *line) && rpc_receive(line, (size_t)(end - line));
        server.noise = is_message ? 0 : server.noise + 1;
    }
    if (used > 0)
        buf_consume(input, used);
    if (input->len > RPC_MESSAGE_LIMIT)
        close_with("it sent a message of more than 32 MiB");
    else if (server.noise > NOISE_LIMIT)
        close_with("it floods its standard output with what is not MCP");
    return server.lost != NULL;
}

static void on_readable(evutil_socket_t fd, short what, void *unused) {
    read_some();
}

static void on_writable(evutil_socket_t fd, short what, void *unused) {
    struct buf *output = &server.output;
    ssize_t wrote = write(server.to, output->data + server.written, output->len - server.written);
    server.written = wrote >= 0 ? server.written + (size_t)wrote
        : errno == EAGAIN       ? server.written
                                : output->len;
    if (server.written < output->len) {
        event_add(server.writable, NULL);
        return;
    }
    buf_free(output);
    server.written = 0;
}

static void on_overflow(evutil_socket_t fd, short what, void *unused) {
    close_with("it does not read its standard input");
}

static void send_line(int64_t id, const struct buf *message) {
    if (server.lost == NULL)
        return;
    if (server.output.len > BACKLOG_LIMIT) {
        client_after(&server.overflow, 0, on_overflow, NULL);
        return;
    }
    buf_add(&server.output, message->data, message->len);
    buf_putc(&server.output, '\n');
    event_add(server.writable, NULL);
}

const struct rpc_transport stdio_transport = { send_line };

void stdio_open(void (*lost)(const char *why)) {
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        fatal("pipe: %m");
    chan_send(client.supervisor, MCP_WANTS_SERVER, FD(input[0]), FD(output[1]));
    close(input[0]);
    close(output[1]);
    server.to = input[1];
    server.from = output[0];
    server.lost = lost;
    server.readable = event_new(client.loop, server.from, EV_READ | EV_PERSIST, on_readable, NULL);
    server.writable = event_new(client.loop, server.to, EV_WRITE, on_writable, NULL);
    if (evutil_make_socket_nonblocking(server.to) < 0 ||
        evutil_make_socket_nonblocking(server.from) < 0 || event_add(server.readable, NULL) < 0)
        fatal("cannot watch the server");
}

bool stdio_on_ended(void *context, struct msg *msg) {
    const char *why = msg_text(msg);
    while (server.lost && read_some())
        continue;
    close_with(*why ? why : "its sandbox ended");
    return true;
}
