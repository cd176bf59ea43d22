#include "netproxy/keyd/client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/text.h"
#include "netproxy/keyd/account.h"
#include "netproxy/keyd/launcher.h"
#include "netproxy/keyd/settings.h"

/* Each costs a process, so one user must not be able to make them without pause. */
#define ARRIVALS_PER_MINUTE 120
/* Nor to flood the log with refusals. */
#define COMPLAINTS_PER_MINUTE 10

enum { NAMING = CHAN_FIRST_STATE, IDLE = 2, REQUESTING = 4 };

struct client {
    struct ucred peer;
    struct account *account;
    char *name;
    int socket; /* until the uplink has it */
    struct chan *uplink;
};

PRINTF(2, 3) static void record(const struct client *client, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *event = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *line = xasprintf("user=%s uid=%u pid=%d %s",
        is_empty(client->name) ? "-" : client->name, client->peer.uid, client->peer.pid, event);
    AUTO_BUF struct buf visible = { 0 };
    text_add_visible(&visible, line, strcspn(line, "\n"));
    dprintf(STDERR_FILENO, "%s\n", buf_text(&visible));
}

static void record_refusal(struct client *client, const char *kind) {
    if (!allowance_take(&client->account->complaints, COMPLAINTS_PER_MINUTE, monotonic_ms()))
        record(client, "refused=%s", kind);
}

/* The first line is plain text, so that every version of kigi can tell what it has reached. */
static void greet(const struct client *client, const char *verdict, const char *detail) {
    AUTO_FREE char *line = xasprintf("kigi-keyd " KIGI_VERSION " %s %s\n", verdict, detail);
    send(client->socket, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void client_free(struct client *client) {
    client->account->connections--;
    cleanup_fd(&client->socket);
    chan_free(client->uplink);
    free(client->name);
    free(client);
}

static void turn_away(
    struct client *client, const char *kind, const char *verdict, const char *why) {
    record_refusal(client, kind);
    greet(client, verdict, why);
    client_free(client);
}

/* Without this check, a member's subordinate user ids would each get a rate of their own. */
static bool on_user(void *context, struct msg *msg) {
    struct client *client = context;
    client->name = xstrdup(msg_text(msg));
    if (is_empty(client->name)) {
        turn_away(client, "account", "refused", "your user id has no account");
        return true;
    }
    greet(client, "ready", settings.api_backend);
    chan_send(client->uplink, SUP_ENDPOINT, LIST(&settings.routes), LIST_OF(WORDS(NULL)),
        LIST(&settings.options), FD(client->socket), FD(-1));
    close(client->socket);
    client->socket = -1;
    chan_set_state(client->uplink, IDLE);
    return true;
}

/* A request's second call comes after a 401, and the same key makes the uplink give up. */
static bool on_wants_key(void *context, struct msg *msg) {
    struct client *client = context;
    int64_t rate = settings.requests_per_minute, wait = 0;
    if (msg_num(msg) == 0)
        wait = allowance_take(&client->account->requests, rate, monotonic_ms());
    if (wait > 0) {
        AUTO_FREE char *why =
            xasprintf("the shared key allows each user %" PRId64 " request%s a minute", rate,
                rate == 1 ? "" : "s");
        record_refusal(client, "rate");
        chan_send(client->uplink, KEYD_LATER, NUM(wait), TEXT(why));
        return true;
    }
    chan_set_state(client->uplink, REQUESTING);
    chan_send(client->uplink, SUP_KEY, TEXT(buf_text(&settings.key)), NUM(false), TEXT(""));
    return true;
}

static bool on_used(void *context, struct msg *msg) {
    struct client *client = context;
    const char *route = msg_text(msg);
    int64_t status = msg_num(msg);
    int64_t sent = msg_num(msg);
    record(client, "route=%s status=%" PRId64 " sent=%" PRId64 " received=%" PRId64, route, status,
        sent, msg_num(msg));
    chan_set_state(client->uplink, IDLE);
    return true;
}

static void on_uplink_ended(void *context, const char *cause) {
    struct client *client = context;
    if (chan_state(client->uplink) == REQUESTING)
        record(client, "route=- status=abandoned");
    if (cause)
        record(client, "ended: %.200s", cause);
    client_free(client);
}

/* The groups that the peer had when it connected, as the kernel kept them. */
static bool is_member(const struct client *client) {
    socklen_t size = 0;
    if (client->peer.gid == settings.group)
        return true;
    if (getsockopt(client->socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) == 0 || errno != ERANGE)
        return false;
    AUTO_FREE gid_t *groups = xcalloc(size, 1);
    if (getsockopt(client->socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof(*groups); i++)
        if (groups[i] == settings.group)
            return true;
    return false;
}

static void start_uplink(struct client *client, struct event_base *base) {
    static const struct route routes[] = {
        { LAUNCHER_USER, NAMING, on_user },
        { UPLINK_WANTS_KEY, IDLE | REQUESTING, on_wants_key },
        { UPLINK_USED, REQUESTING, on_used },
        { 0 },
    };
    static const struct peer peer = { "kigi-uplink", routes, on_uplink_ended };
    int uplink = launcher_launch(client->peer.uid);
    if (uplink < 0)
        turn_away(client, "descriptors", "busy", "it has too many connections");
    else
        client->uplink = chan_new(uplink, &peer, client, base);
}

void client_admit(struct event_base *base, int socket) {
    struct ucred peer;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) < 0) {
        close(socket);
        return;
    }
    int64_t now = monotonic_ms();
    struct account *account = account_get(peer.uid, now);
    struct client *client = xcalloc(1, sizeof(*client));
    *client = (struct client){ .peer = peer, .account = account, .socket = socket };
    account->connections++;
    if (!is_member(client)) {
        AUTO_FREE char *why = xasprintf(
            "it serves the group %s: ask to be added, then log in again", settings.group_name);
        turn_away(client, "group", "refused", why);
    } else if (account->connections > settings.connections_per_user) {
        turn_away(client, "connections", "busy", "too many of your sessions are using it");
    } else if (allowance_take(&account->arrivals,
                   MAX(ARRIVALS_PER_MINUTE, settings.requests_per_minute), now)) {
        turn_away(client, "arrivals", "busy", "you are connecting too often");
    } else {
        start_uplink(client, base);
    }
}
