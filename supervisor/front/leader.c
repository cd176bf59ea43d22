#include "supervisor/includes.h"

enum { SESSION_LIMIT = 200, WATCHER_BACKLOG = 1U << 20 };

_Static_assert(CLIENT_HELLO == 1, "any kigi must be able to stop any leader");

enum { GREETING = CHAN_FIRST_STATE, WATCHING = 2, ANSWERED = 4 };

/* A hub, or a client that has not been handed to one. */
struct link {
    LIST_ENTRY(link) link;
    struct child child;
    struct strv summary;
};

static LIST_HEAD(, link) hubs, clients;
static int session_count;

bool leader_is_own(int fd) {
    struct ucred peer = { 0 };
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) == 0 &&
        peer.uid == geteuid();
}

static void drop_client(void *context, const char *cause) {
    AUTO_FREE struct link *client = context;
    LIST_REMOVE(client, link);
    chan_free(client->child.chan);
}

static void refuse(struct link *client, const char *cause) {
    log_debug("refused a client: %s", cause);
    chan_send(client->child.chan, CHILD_FAILED, TEXT(cause));
    drop_client(client, NULL);
}

static void announce(const char *section, const struct link *hub) {
    LIST_EACH (link, client, &clients)
        if (chan_backlog(client->child.chan) > WATCHER_BACKLOG)
            drop_client(client, NULL);
        else if (chan_state(client->child.chan) == WATCHING)
            chan_send(client->child.chan, SUP_ROW, TEXT(section), LIST(&hub->summary));
}

static void on_summary(void *hub, struct msg *msg) {
    strv_set(&((struct link *)hub)->summary, msg_list(msg));
    announce("sessions", hub);
}

static void on_hub_ended(void *context, const char *cause) {
    AUTO_FREE struct link *hub = context;
    log_debug("the hub %d has ended", hub->child.pid);
    LIST_REMOVE(hub, link);
    session_count--;
    announce("ended", hub);
    child_stop(&hub->child, false);
    strv_free(&hub->summary);
}

static struct link *start(const struct strv *flags, const struct strv *variables, bool attended) {
    static const struct route routes[] = { { HUB_SUMMARY, ANY_STATE, .take = on_summary }, { 0 } };
    static const struct peer peer = { "kigi-hub", routes, on_hub_ended };
    struct link *hub = xcalloc(1, sizeof(*hub));
    AUTO_CLOSE int front =
        offspring_start(&(struct offspring){ attended ? FRONT_ATTENDED : FRONT_UNATTENDED,
            pairs_get(flags, "directory"), flags, .environment = variables });
    hub->child = child_start(&peer, hub);
    chan_send(hub->child.chan, SUP_HUB, LIST(flags), NUM(attended), FD(front));
    LIST_INSERT_HEAD(&hubs, hub, link);
    session_count++;
    return hub;
}

/* The live session that --resume names, or for --continue the directory's last to have changed. */
static struct link *find_session(const struct strv *flags) {
    struct link *found = NULL;
    LIST_EACH (link, hub, &hubs) {
        const struct strv *row = &hub->summary;
        const char *id = pairs_text(flags, "resume"), *here = pairs_get(flags, "directory");
        if (*id && (!strcasecmp(id, pairs_text(row, "session")) || pairs_is(row, "key", id)))
            return hub;
        if (pairs_get(flags, "continue") &&
            (pairs_is(row, "cwd", here) || pairs_is(row, "directory", here)) &&
            (!found || pairs_num(row, "time", 0) > pairs_num(&found->summary, "time", 0)))
            found = hub;
    }
    return found;
}

static void hand_over(struct link *client, const char *verb, struct msg *msg) {
    const struct strv *flags = msg_list(msg), *variables = msg_list(msg);
    struct link *hub = pairs_get(flags, "fork-session") ? NULL : find_session(flags);
    if (!hub && streq(verb, "peek")) {
        refuse(client, "that session has ended");
    } else if (!hub && session_count >= SESSION_LIMIT) {
        refuse(client, "the leader is full: end one of its sessions");
    } else {
        struct chan *to = (hub ? hub : start(flags, variables, !streq(verb, "single")))->child.chan;
        chan_send(to, SUP_HUB_CLIENT, TEXT(verb), LIST(flags), FD(chan_fd(client->child.chan)));
        drop_client(client, NULL);
    }
}

static void list_sessions(struct chan *client, bool once) {
    const struct strv *leader = PAIRS("pid", temp_number(getpid()), "version", KIGI_VERSION);
    chan_send(client, SUP_ROW, TEXT(""), LIST(leader));
    LIST_EACH (link, hub, &hubs)
        chan_send(client, SUP_ROW, TEXT("sessions"), LIST(&hub->summary));
    chan_send(once ? client : NULL, SUP_EXIT, NUM(0), TEXT(""));
    chan_set_state(client, once ? ANSWERED : WATCHING);
}

/*
 * A cell runs under the same uid, and one of a kigi with another home may even see the socket. But
 * whoever can write the lock can write config.toml too, and so gains nothing here.
 */
static bool is_lock_for_writing(int fd) {
    struct stat shown, held;
    return fstat(fd, &shown) == 0 && fstat(LEADER_LOCK_FD, &held) == 0 &&
        shown.st_dev == held.st_dev && shown.st_ino == held.st_ino &&
        (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
}

static _Noreturn void stop(void) {
    log_debug("stopping");
    unlink(home_path("run/" LEADER_SOCKET));
    session_exit(0, NULL);
}

static void on_hello(void *context, struct msg *msg) {
    struct link *client = context;
    const char *version = msg_text(msg), *verb = msg_text(msg);
    if (!is_lock_for_writing((int)msg->field[4].number))
        refuse(client, "the leader takes no client that cannot write its lock, as in a sandbox");
    else if (streq(verb, "stop"))
        stop();
    else if (!streq(version, frame_version()))
        refuse(client,
            "the leader is of another build of kigi: `kigi leader stop` ends it, and its sessions "
            "can be resumed");
    else if (streq(verb, "status") || streq(verb, "watch"))
        list_sessions(client->child.chan, streq(verb, "status"));
    else
        hand_over(client, verb, msg);
}

static void on_connection(evutil_socket_t listener, short what, void *context) {
    static const struct route routes[] = { { CLIENT_HELLO, GREETING, .take = on_hello }, { 0 } };
    static const struct peer peer = { "a client", routes, drop_client };
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct link *client = xcalloc(1, sizeof(*client));
    client->child.chan = chan_new(fd, &peer, client, launch_loop());
    LIST_INSERT_HEAD(&clients, client, link);
    if (!leader_is_own(fd))
        refuse(client, "the leader belongs to another user");
}

void leader_run(void) {
    log_init(LEADER_PROGRAM, launch.log_fd = STDERR_FILENO, NULL);
    log_debug("leader %s is process %d", KIGI_VERSION, getpid());
    session_catch_signals();
    loop_watch(LEADER_LISTENER_FD, EV_READ | EV_PERSIST, on_connection, NULL);
    session_serve();
}
