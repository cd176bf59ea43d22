/* kigi-proxy: the only way out of a cell. It listens on nothing but what it is handed. */
#include <event2/event.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "netproxy/proxy/conn.h"
#include "netproxy/proxy/names.h"
#include "netproxy/proxy/present.h"

/* For listeners and the resolver, so that no number of clients makes accept() fail. */
#define SPARE_DESCRIPTORS 256

enum { STARTING = CHAN_FIRST_STATE, SERVING = 2, PRESENTING = 4 };

struct listener {
    LIST_ENTRY(listener) link;
    struct entrance entrance;
    struct event *readable;
};

static LIST_HEAD(, listener) listeners = LIST_HEAD_INITIALIZER(listeners);
static struct event_base *loop;

static bool on_setup(void *unused, struct msg *msg) {
    const struct strv *settings = msg_list(msg);
    company_setup(settings);
    gate_setup(settings);
    confine(&(struct confinement){ .dials = true, .accepts = true });
    chan_set_state(supervisor, SERVING);
    return true;
}

static bool on_aide_setup(void *unused, struct msg *msg) {
    present_setup(msg);
    confine(&(struct confinement){ .connected = true });
    chan_set_state(supervisor, PRESENTING);
    return true;
}

static bool on_network(void *unused, struct msg *msg) {
    int64_t mode = msg_num(msg);
    const struct strv *allowed = msg_list(msg);
    if (mode < NETWORK_DENY || mode > NETWORK_ALLOW)
        return false;
    gate_set((enum network_mode)mode, allowed);
    conn_review();
    return true;
}

static void on_acceptable(evutil_socket_t fd, short what, void *entrance) {
    int client = accept4(fd, NULL, NULL, SOCK_CLOEXEC);
    if (client >= 0)
        entrance_admit(client, entrance);
}

static void on_query(evutil_socket_t fd, short what, void *unused) {
    names_serve(fd);
}

static bool on_listener(void *unused, struct msg *msg) {
    struct listener *listener = xcalloc(1, sizeof(*listener));
    listener->entrance.listener = msg_num(msg);
    listener->entrance.port = (int)msg_num(msg);
    strv_add_all(&listener->entrance.own, strv_items(msg_list(msg)));
    int fd = msg_fd(msg);
    LIST_INSERT_HEAD(&listeners, listener, link);
    listener->readable = event_new(loop, fd, EV_READ | EV_PERSIST,
        listener->entrance.port == LISTEN_NAMES ? on_query : on_acceptable, &listener->entrance);
    return listener->readable && evutil_make_socket_nonblocking(fd) == 0 &&
        event_add(listener->readable, NULL) == 0;
}

static bool on_unlisten(void *unused, struct msg *msg) {
    int64_t id = msg_num(msg);
    struct listener *listener = NULL, *next = NULL;
    LIST_FOREACH_SAFE (listener, &listeners, link, next) {
        if (listener->entrance.listener != id)
            continue;
        int fd = event_get_fd(listener->readable);
        LIST_REMOVE(listener, link);
        event_free(listener->readable);
        close(fd);
        strv_free(&listener->entrance.own);
        free(listener);
    }
    conn_cut_listener(id);
    return true;
}

static bool on_client(void *unused, struct msg *msg) {
    const struct entrance entrance = { .listener = -1, .own = *msg_list(msg) };
    int fd = msg_fd(msg);
    if (fd >= 0)
        entrance_admit(fd, &entrance);
    return fd >= 0;
}

static bool on_join(void *unused, struct msg *msg) {
    int visitor = msg_fd(msg);
    struct conn *conn = visitor >= 0 ? conn_new(visitor) : NULL;
    if (conn) {
        stream_open(&conn->origin, msg_fd(msg));
        tunnel_relay(conn);
    }
    return visitor >= 0;
}

static bool on_verdict(void *unused, struct msg *msg) {
    int64_t question = msg_num(msg);
    conn_answer(question, (enum network_verdict)msg_num(msg));
    return true;
}

static void on_ended(void *unused, const char *cause) {
    _exit(cause ? EXIT_FAILURE : EXIT_SUCCESS);
}

static const struct route routes[] = {
    { SUP_PROXY_SETUP, STARTING, on_setup },
    { SUP_NETWORK, SERVING, on_network },
    { SUP_LISTENER, SERVING, on_listener },
    { SUP_UNLISTEN, SERVING, on_unlisten },
    { SUP_CLIENT, SERVING, on_client },
    { SUP_VERDICT, SERVING, on_verdict },
    { SUP_JOIN, SERVING, on_join },
    { SUP_AIDE_SETUP, STARTING, on_aide_setup },
    { SUP_AIDE_CLIENT, PRESENTING, present_on_client },
    { SUP_AIDE_SERVER, PRESENTING, present_on_server },
    { SUP_AIDE_ANSWER, PRESENTING, present_on_answer },
    { 0 },
};

/* Raises the limit on descriptors, and returns how many clients fit, at two each. */
static size_t make_room(void) {
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = MIN(limit.rlim_max, 2 * CONN_LIMIT + SPARE_DESCRIPTORS);
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0)
        fatal("cannot raise the limit on open files: %m");
    return (limit.rlim_cur - MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 2)) / 2;
}

int main(void) {
    static const struct peer peer = { "kigi", routes, on_ended };
    role_start("kigi-proxy", SIGKILL);
    if (!(loop = event_base_new()))
        fatal("cannot create an event loop");
    conn_init(loop, make_room());
    resolve_init(loop);
    supervisor = chan_new(ROLE_FD, &peer, NULL, loop);
    return event_base_dispatch(loop) < 0;
}
