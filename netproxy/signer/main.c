/*
 * kigi-signer: stands between a cell and the person's SSH agent. It passes on a request for the
 * list of keys, and one for a signature once the person has approved it. It serves one request at
 * a time, each on a new connection to the agent, so no client leaves any state there.
 */
#include <arpa/inet.h>
#include <bsd/sys/queue.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "netproxy/signer/request.h"

#define LENGTH_SIZE 4
#define MESSAGE_LIMIT (256 << 10)
#define CLIENT_LIMIT 256
#define AGENT_FAILURE "\0\0\0\1\5"

struct client {
    TAILQ_ENTRY(client) link;
    struct bufferevent *socket;
};

static TAILQ_HEAD(, client) clients = TAILQ_HEAD_INITIALIZER(clients);
static size_t client_count;
static struct event_base *loop;
static struct chan *supervisor;

static struct {
    enum { IDLE, ASKING, DIALLING, RELAYING } step;
    struct client *client; /* NULL once it has left */
    struct buf request;    /* with its length */
    enum request_kind kind;
    int64_t question;
    struct bufferevent *agent;
} turn;

/* Moves a whole message, if there is one, to out. One past the limit never completes. */
static bool take_message(struct bufferevent *from, struct buf *out) {
    struct evbuffer *input = bufferevent_get_input(from);
    uint32_t length = 0;
    if (evbuffer_copyout(input, &length, LENGTH_SIZE) != LENGTH_SIZE)
        return false;
    size_t len = LENGTH_SIZE + (size_t)ntohl(length);
    if (len > LENGTH_SIZE + MESSAGE_LIMIT)
        bufferevent_trigger_event(from, BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
    else if (evbuffer_get_length(input) >= len)
        buf_commit(out, (size_t)evbuffer_remove(input, buf_reserve(out, len), len));
    return out->len > 0;
}

static struct bytes body_of(const struct buf *message) {
    return (struct bytes){ message->data + LENGTH_SIZE, message->len - LENGTH_SIZE };
}

/* reply may be NULL for a failure. The client's next request is read once this is written. */
static void answer(const struct buf *reply) {
    if (turn.client)
        bufferevent_write(turn.client->socket, reply ? reply->data : AGENT_FAILURE,
            reply ? reply->len : sizeof(AGENT_FAILURE) - 1);
    if (turn.agent)
        bufferevent_free(turn.agent);
    buf_free(&turn.request);
    turn.agent = NULL;
    turn.client = NULL;
    turn.step = IDLE;
}

static void dial(void) {
    turn.step = DIALLING;
    chan_send(supervisor, AIDE_DIAL);
}

static void serve_next(void) {
    struct client *client = NULL;
    TAILQ_FOREACH (client, &clients, link) {
        if (turn.step != IDLE)
            return;
        if (evbuffer_get_length(bufferevent_get_output(client->socket)) ||
            !take_message(client->socket, &turn.request))
            continue;
        AUTO_BUF struct buf description = { 0 };
        turn.client = client;
        turn.kind = request_read(body_of(&turn.request), &description);
        if (turn.kind == REQUEST_SIGN) {
            turn.step = ASKING;
            chan_send(supervisor, AIDE_ASK, NUM(++turn.question), TEXT(description.data));
        } else if (turn.kind == REQUEST_LIST) {
            dial();
        } else {
            answer(NULL);
        }
    }
}

static void on_agent_input(struct bufferevent *agent, void *unused) {
    AUTO_BUF struct buf reply = { 0 };
    if (!take_message(agent, &reply))
        return;
    if (turn.kind == REQUEST_LIST)
        request_learn_keys(body_of(&reply));
    answer(&reply);
    serve_next();
}

static void on_agent_gone(struct bufferevent *agent, short what, void *unused) {
    answer(NULL);
    serve_next();
}

static void on_client_ready(struct bufferevent *socket, void *unused) {
    serve_next();
}

static void on_client_gone(struct bufferevent *socket, short what, void *context) {
    struct client *client = context;
    if (turn.client == client) {
        turn.client = NULL;
        if (turn.step == ASKING) {
            chan_send(supervisor, AIDE_ASK, NUM(0), TEXT(""));
            answer(NULL);
        }
    }
    TAILQ_REMOVE(&clients, client, link);
    client_count--;
    bufferevent_free(socket);
    free(client);
    serve_next();
}

static struct bufferevent *watch(int fd) {
    evutil_make_socket_nonblocking(fd);
    struct bufferevent *socket = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
    if (!socket || bufferevent_enable(socket, EV_READ) < 0)
        fatal("cannot watch a connection");
    bufferevent_setwatermark(socket, EV_READ, 0, LENGTH_SIZE + MESSAGE_LIMIT + 1);
    return socket;
}

static bool on_client(void *unused, struct msg *msg) {
    if (client_count == CLIENT_LIMIT)
        return true;
    struct client *client = xcalloc(1, sizeof(*client));
    client->socket = watch(msg_fd(msg));
    bufferevent_setcb(client->socket, on_client_ready, on_client_ready, on_client_gone, client);
    TAILQ_INSERT_TAIL(&clients, client, link);
    client_count++;
    return true;
}

static bool on_server(void *unused, struct msg *msg) {
    if (turn.step != DIALLING)
        return false;
    int fd = msg_fd(msg);
    if (fd < 0) {
        on_agent_gone(NULL, 0, NULL);
        return true;
    }
    turn.step = RELAYING;
    turn.agent = watch(fd);
    bufferevent_setcb(turn.agent, on_agent_input, NULL, on_agent_gone, NULL);
    bufferevent_write(turn.agent, turn.request.data, turn.request.len);
    return true;
}

static bool on_answer(void *unused, struct msg *msg) {
    /* An answer may cross with its question's withdrawal. */
    if (msg_num(msg) != turn.question || turn.step != ASKING)
        return true;
    msg_text(msg);
    if (*msg_text(msg))
        answer(NULL);
    else
        dial();
    serve_next();
    return true;
}

static void on_ended(void *unused, const char *cause) {
    _exit(cause ? EXIT_FAILURE : EXIT_SUCCESS);
}

int main(void) {
    static const struct route routes[] = {
        { SUP_AIDE_CLIENT, ANY_STATE, on_client },
        { SUP_AIDE_SERVER, ANY_STATE, on_server },
        { SUP_AIDE_ANSWER, ANY_STATE, on_answer },
        { 0 },
    };
    static const struct peer peer = { "kigi", routes, on_ended };
    role_start("kigi-signer", SIGKILL);
    if (!(loop = event_base_new()))
        fatal("cannot create an event loop");
    confine(&(struct confinement){ 0 });
    supervisor = chan_new(ROLE_FD, &peer, NULL, loop);
    return event_base_dispatch(loop) < 0;
}
