#include "worker/tools/lsp/link.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/tools/serve.h"

#define READ_SIZE 65536
#define HEADER_LIMIT 8192
#define MESSAGE_LIMIT (32U << 20)
#define BACKLOG_LIMIT (64U << 20)
#define NO_SUCH_METHOD (-32601)

static struct {
    struct call *call;
    const struct link_owner *owner;
    struct chan *runner; /* the child that runs the server, and says why it ended */
    int to, from;
    struct buf input, output;
    size_t written;
    int64_t last_id;
} server;

bool link_is_open(void) {
    return server.runner != NULL;
}

void link_close(const char *why) {
    AUTO_FREE char *kept = xstrdup(why);
    chan_free(server.runner);
    server.runner = NULL;
    cleanup_fd(&server.to);
    cleanup_fd(&server.from);
    buf_free(&server.input);
    buf_free(&server.output);
    server.written = 0;
    server.owner->lost(kept);
}

static void on_ended(void *context, const char *cause) {
    link_close(cause ? cause : "it was killed");
}

static bool on_notice(void *context, struct msg *msg) {
    chan_forward(server.call->chan, msg);
    return true;
}

static void report_failure(const char *message) {
    chan_send(server.call->chan, CHILD_FAILED, TEXT(message));
}

static void on_client_gone(void *context, const char *cause) {
    _exit(0);
}

/* To serve_run(), the client stands where the supervisor would, and ends it by hanging up. */
static _Noreturn void run_server(int client, int input, int output) {
    static const struct route none[] = { { 0 } };
    static const struct peer peer = { "the language server's client", none, on_client_gone };
    struct call *call = server.call;
    close(chan_fd(call->chan));
    call->chan = chan_new(client, &peer, NULL, NULL);
    call->streams[0] = input;
    call->streams[1] = output;
    call->streams[2] = -1;
    call->has_streams = true;
    log_init("kigi-worker", -1, report_failure);
    serve_run(call);
    _exit(0);
}

void link_open(struct call *call, const struct link_owner *owner) {
    static const struct route routes[] = { { JOB_NOTICE, ANY_STATE, on_notice }, { 0 } };
    static const struct peer peer = { "a language server", routes, on_ended };
    int ends[2], input[2], output[2];
    pid_t child = -1;
    server.call = call;
    server.owner = owner;
    if (signal(SIGCHLD, SIG_IGN) == SIG_ERR ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ||
        pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0 ||
        fcntl(input[1], F_SETFL, O_NONBLOCK) < 0 || (child = fork()) < 0)
        fatal("cannot start a language server: %m");
    close(ends[child == 0 ? 0 : 1]);
    close(input[child == 0 ? 1 : 0]);
    close(output[child == 0 ? 0 : 1]);
    if (child == 0)
        run_server(ends[1], input[0], output[1]);
    server.runner = chan_new(ends[0], &peer, NULL, NULL);
    server.to = input[1];
    server.from = output[0];
}

static void receive(const char *data, size_t len) {
    AUTO_JSON cJSON *message = json_parse(data, len, NULL);
    const cJSON *error = json_get(message, "error"), *result = json_get(message, "result");
    if (json_string(message, "method"))
        server.owner->handle(
            json_text(message, "method"), json_get(message, "params"), json_get(message, "id"));
    else if (json_int(message, "id", 0) > 0)
        server.owner->answered(json_int(message, "id", 0), result,
            cJSON_IsObject(error) ? json_text(error, "message") : NULL);
}

/* Handles the whole messages in the input. Returns the fault, if there is one. */
static const char *take_messages(void) {
    struct buf *input = &server.input;
    size_t used = 0;
    while (link_is_open()) {
        const char *start = input->data + used;
        size_t left = input->len - used;
        const char *end = memmem(start, MIN(left, HEADER_LIMIT), "\r\n\r\n", 4);
        if (end == NULL && left < HEADER_LIMIT)
            break;
        AUTO_FREE char *header = xstrndup(start, end ? (size_t)(end - start) : 0);
        const char *field = strcasestr(header, "Content-Length:");
        if (field == NULL)
            return "it does not speak the Language Server Protocol (does it need --stdio?)";
        size_t len = strtoul(strchr(field, ':') + 1, NULL, 10), skip = (size_t)(end + 4 - start);
        if (len > MESSAGE_LIMIT)
            return "it sent a message of more than 32 MiB";
        if (left - skip < len)
            break;
        used += skip + len;
        receive(start + skip, len);
    }
    if (link_is_open() && used > 0)
        buf_consume(input, used);
    return NULL;
}

static void read_some(void) {
    ssize_t got = read(server.from, buf_reserve(&server.input, READ_SIZE), READ_SIZE);
    if (got <= 0) {
        close(server.from); /* the runner will say why */
        server.from = -1;
        return;
    }
    buf_commit(&server.input, (size_t)got);
    const char *fault = take_messages();
    if (fault)
        link_close(fault);
}

static void write_some(void) {
    struct buf *output = &server.output;
    ssize_t wrote = write(server.to, output->data + server.written, output->len - server.written);
    if (wrote >= 0 || errno != EAGAIN)
        server.written = wrote >= 0 ? server.written + (size_t)wrote : output->len;
    if (server.written == output->len) {
        buf_free(output);
        server.written = 0;
    }
}

bool link_wait(int64_t deadline) {
    int64_t left = deadline - monotonic_ms();
    if (link_is_open() && server.output.len > BACKLOG_LIMIT)
        link_close("it does not read its standard input");
    if (!link_is_open() || left <= 0)
        return false;
    struct pollfd watched[] = { { server.output.len ? server.to : -1, POLLOUT },
        { server.from, POLLIN }, { chan_fd(server.runner), POLLIN },
        { chan_fd(server.call->chan), POLLIN } };
    poll(watched, NITEMS(watched), left > INT_MAX ? -1 : (int)left);
    if (watched[0].revents)
        write_some();
    if (watched[1].revents)
        read_some();
    else if (watched[2].revents)
        chan_wait(server.runner, 0);
    if (watched[3].revents)
        chan_wait(server.call->chan, 0);
    return true;
}

/* Takes the message and its member. */
static void send_with(cJSON *message, const char *name, cJSON *member) {
    AUTO_BUF struct buf text = { 0 };
    cJSON_AddStringToObject(message, "jsonrpc", "2.0");
    cJSON_AddItemToObject(message, name, member);
    json_print(&text, message);
    cJSON_Delete(message);
    if (link_is_open())
        buf_printf(&server.output, "Content-Length: %zu\r\n\r\n%s", text.len, text.data);
}

int64_t link_request(const char *method, cJSON *params) {
    cJSON *message = cJSON_CreateObject();
    cJSON_AddNumberToObject(message, "id", (double)++server.last_id);
    cJSON_AddStringToObject(message, "method", method);
    send_with(message, "params", params);
    return server.last_id;
}

void link_notify(const char *method, cJSON *params) {
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "method", method);
    send_with(message, "params", params);
}

void link_respond(const cJSON *id, cJSON *result) {
    cJSON *message = cJSON_CreateObject(), *member = result ? result : cJSON_CreateObject();
    cJSON_AddItemToObject(message, "id", cJSON_Duplicate(id, false));
    if (result == NULL) {
        cJSON_AddNumberToObject(member, "code", NO_SUCH_METHOD);
        cJSON_AddStringToObject(member, "message", "kigi has no such method");
    }
    send_with(message, result ? "result" : "error", member);
}
