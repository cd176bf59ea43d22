#include "netproxy/uplink/relay.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"

#define GREETING "kigi-keyd " KIGI_VERSION " "
#define GREETING_LIMIT 512
#define GREETING_MS 10000
#define HTTP_UNAUTHORIZED 401

static struct {
    const struct strv *options;
    int (*connect)(void);
    struct chan *client, *service;
    int64_t id; /* of the request under way, or -1 */
} relay = { .id = -1 };

/* Ends the request under way, and returns false. */
PRINTF(2, 3) static bool give_up(enum uplink_outcome outcome, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *why = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *cause =
        xasprintf("the shared key at %s: %s", pairs_text(relay.options, "socket"), why);
    if (relay.id >= 0)
        chan_send(relay.client, UPLINK_END, NUM(relay.id), NUM(outcome), TEXT(cause));
    relay.id = -1;
    return false;
}

static bool on_head(void *context, struct msg *msg) {
    if (msg_num(msg) != relay.id)
        return true;
    int64_t status = msg_num(msg);
    /* The client would tell its user to sign in, which cannot help. */
    if (status == HTTP_UNAUTHORIZED)
        give_up(UPLINK_REFUSED, "the provider does not accept it; tell your administrator");
    else
        chan_send(relay.client, UPLINK_HEAD, NUM(relay.id), NUM(status), LIST(msg_list(msg)));
    return true;
}

static bool on_reply(void *context, struct msg *msg) {
    if (msg_num(msg) != relay.id)
        return true;
    chan_send_fields(relay.client, msg->type, msg->field);
    if (msg->type == UPLINK_END)
        relay.id = -1;
    return true;
}

static void on_service_ended(void *context, const char *cause) {
    give_up(UPLINK_BROKEN, "%s", cause ? cause : "the service has stopped");
    chan_free(relay.service);
    relay.service = NULL;
}

static bool read_line(int fd, struct buf *line) {
    char byte = 0;
    while (line->len < GREETING_LIMIT &&
        poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, GREETING_MS) > 0 && read(fd, &byte, 1) == 1 &&
        byte != '\n')
        buf_putc(line, byte);
    return byte == '\n';
}

static bool is_welcome(int fd) {
    AUTO_BUF struct buf line = { 0 };
    if (!read_line(fd, &line))
        return give_up(UPLINK_UNREACHABLE, "the service does not answer");
    if (!has_prefix(buf_text(&line), GREETING))
        return give_up(UPLINK_REFUSED,
            "the service is \"%.20s\", and this is kigi " KIGI_VERSION
            "; use the kigi that was installed with it",
            buf_text(&line));
    const char *verdict = buf_text(&line) + strlen(GREETING);
    const char *detail = verdict + strcspn(verdict, " ");
    detail += strspn(detail, " ");
    if (!has_prefix(verdict, "ready "))
        return give_up(has_prefix(verdict, "busy ") ? UPLINK_BROKEN : UPLINK_REFUSED, "%s", detail);
    return streq(detail, pairs_get(relay.options, "api_backend")) ||
        give_up(UPLINK_REFUSED, "the model's entry needs api_backend = \"%s\"", detail);
}

/* Connecting for a request, and not at the start, lets a session outlive a restart. */
static bool open_service(void) {
    static const struct route routes[] = {
        { UPLINK_HEAD, ANY_STATE, on_head },
        { UPLINK_DATA, ANY_STATE, on_reply },
        { UPLINK_END, ANY_STATE, on_reply },
        { 0 },
    };
    static const struct peer peer = { "kigi-keyd", routes, on_service_ended };
    int fd = relay.connect();
    if (fd < 0 && errno == EACCES)
        return give_up(UPLINK_REFUSED,
            "you are not in the socket's group: ask to be added, then log in again");
    if (fd < 0)
        return give_up(errno == EAGAIN ? UPLINK_BROKEN : UPLINK_UNREACHABLE, "%m");
    if (is_welcome(fd))
        relay.service = chan_new(fd, &peer, NULL, NULL);
    else
        close(fd);
    return relay.service != NULL;
}

static bool on_request(void *context, struct msg *msg) {
    relay.id = msg_num(msg);
    if (relay.service || open_service())
        chan_send_fields(relay.service, msg->type, msg->field);
    return true;
}

static bool on_abort(void *context, struct msg *msg) {
    if (msg_num(msg) == relay.id)
        relay.id = -1;
    chan_send_fields(relay.service, msg->type, msg->field);
    return true;
}

static void on_client_ended(void *context, const char *cause) {
    if (cause)
        fatal("%s", cause);
    _exit(0);
}

void relay_run(int client, const struct strv *options, int (*connect)(void)) {
    static const struct route routes[] = {
        { CLIENT_REQUEST, ANY_STATE, on_request },
        { CLIENT_ABORT, ANY_STATE, on_abort },
        { 0 },
    };
    static const struct peer peer = { "the uplink's client", routes, on_client_ended };
    confine(&(struct confinement){ 0 });
    relay.options = options;
    relay.connect = connect;
    relay.client = chan_new(client, &peer, NULL, NULL);
    for (;;) {
        struct pollfd ready[] = { { ROLE_FD, POLLIN }, { client, POLLIN },
            { relay.service ? chan_fd(relay.service) : -1, POLLIN } };
        poll(ready, NITEMS(ready), -1);
        /* The supervisor says nothing unasked, so this is its end. */
        if (ready[0].revents)
            _exit(0);
        chan_wait(relay.service, 0);
        chan_wait(relay.client, 0);
    }
}
