#include "supervisor/includes.h"

static struct chan *remote;
static struct strv status;
static bool heard; /* before that, the leader itself would read what is sent */

static int open_place(const char *name) {
    AUTO_FREE char *path = home_path(name);
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Connects or binds, through the directory's descriptor, as a home may be too long for an address.
 */
static int open_socket(int directory, bool listens) {
    struct sockaddr_un address = { AF_UNIX };
    snprintf(
        address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" LEADER_SOCKET, directory);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);
    if ((listens ? bind : connect)(fd, (struct sockaddr *)&address, sizeof(address)) == 0 &&
        (!listens || (chmod(address.sun_path, 0600) == 0 && listen(fd, SOMAXCONN) == 0)))
        return fd;
    close(fd);
    return -1;
}

/* A connection and the lock beside its socket, or -1. */
static int discover(int *lock) {
    for (const char *const *name = WORDS("run", "."); *name; name++) {
        AUTO_CLOSE int directory = open_place(*name);
        int fd = open_socket(directory, false);
        if (fd >= 0) {
            *lock = openat(directory, LEADER_LOCK, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
            return fd;
        }
    }
    return -1;
}

/* It keeps nothing of this launch but the two homes: no key, terminal or directory. */
static _Noreturn void become_leader(int listener, int lock, int log) {
    char *variables[] = { xasprintf("HOME=%s", launch.home),
        xasprintf("KIGI_SHARE_DIR=%s", launch.kigi_home), NULL };
    lock = fcntl(lock, F_DUPFD, LEADER_LOCK_FD + 1);
    if (daemon(0, 0) == 0 && dup2(log, STDERR_FILENO) >= 0 &&
        dup2(listener, LEADER_LISTENER_FD) >= 0 && dup2(lock, LEADER_LOCK_FD) >= 0 &&
        close_range(LEADER_LOCK_FD + 1, ~0U, 0) == 0)
        execle(xasprintf("%s/../../bin/kigi", launch.programs), LEADER_PROGRAM, NULL, variables);
    _exit(1);
}

/* The kernel frees a dead leader's lock, so a socket without a holder is known to be stale. */
static bool start_leader(char **cause) {
    AUTO_FREE char *run = home_state_directory("run");
    free(home_state_directory("logs"));
    AUTO_CLOSE int directory = open_place("run"), log_directory = open_place("logs"), found = -1;
    int flags = O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    /* Of two that start at once, the second waits here and then finds the first's socket. */
    flock(directory, LOCK_EX);
    AUTO_CLOSE int running = discover(&found),
                   log = openat(log_directory, "leader.log", flags, 0600);
    AUTO_CLOSE int lock = openat(directory, LEADER_LOCK, flags, 0600);
    if (running >= 0)
        return true;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0)
        return fail(cause,
            "a leader holds %s/" LEADER_LOCK " but does not listen; if this home is "
            "shared between machines, it runs on another",
            run);
    if (lock >= 0)
        unlinkat(directory, LEADER_SOCKET, 0);
    AUTO_CLOSE int listener = log < 0 || lock < 0 ? -1 : open_socket(directory, true);
    pid_t pid = listener < 0 ? -1 : fork();
    if (pid == 0)
        become_leader(listener, lock, log);
    return (pid > 0 && waitpid(pid, NULL, 0) > 0) ||
        fail(cause, "cannot start the leader, which needs to write run/ and logs/ in %s",
            launch.kigi_home);
}

int attach_dial(const char *verb, const struct strv *flags, char **cause) {
    static const struct peer peer = { "the leader" };
    bool creates = word_index(WORDS("open", "single", "dispatch"), verb) >= 0;
    AUTO_STRV struct strv sent = { 0 };
    AUTO_CLOSE int lock = -1;
    int fd = creates && !start_leader(cause) ? -1 : discover(&lock);
    /* The environment holds keys, so it goes to nobody else's socket. */
    if (fd < 0 || !leader_is_own(fd)) {
        if (*cause == NULL)
            fail(cause, fd < 0 ? "no leader is running" : "the leader belongs to another user");
        cleanup_fd(&fd);
        return -1;
    }
    mode_t mask = umask(0);
    umask(mask);
    pairs_add(&sent, "directory", launch.workspace);
    pairs_add_num(&sent, "umask", mask);
    strv_add_all(&sent, strv_items(flags));
    struct chan *greeter = chan_new(fcntl(fd, F_DUPFD_CLOEXEC, 0), &peer, NULL, NULL);
    chan_send(greeter, CLIENT_HELLO, TEXT(frame_version()), TEXT(verb), LIST(&sent),
        LIST_OF(creates ? strv_items(&launch.environment) : WORDS(NULL)), FD(lock));
    chan_free(greeter);
    return fd;
}

static bool on_remote_message(void *context, struct msg *msg) {
    heard = true;
    if (msg->type == SUP_EXIT)
        session_exit((int)msg->field[0].number, msg->field[1].bytes.data);
    if (msg->type == SUP_STATUS) {
        strv_free(&status);
        strv_add_all(&status, msg->field[0].words);
    }
    if (msg->type != HUB_WELCOME)
        chan_forward(ui_chan(), msg);
    chan_throttle(remote, ui_chan());
    return true;
}

static void on_remote_ended(void *verb, const char *cause) {
    if (cause == NULL && streq(verb, "stop"))
        session_exit(0, NULL);
    if (cause == NULL && !heard)
        fatal("the leader hung up: see %s/logs/leader.log", launch.kigi_home);
    fatal("%s",
        cause ? cause
              : "the leader has ended, or this client fell too far behind it: `kigi --leader -c` "
                "goes on");
}

bool attach_on_message(void *context, struct msg *msg) {
    if (msg->type == UI_REQUEST && service_is_local(msg->field[1].bytes.data))
        return service_on_request(context, msg);
    if (!ui_can_ask() && msg->type != UI_PROMPT && msg->type != UI_CANCEL && msg->type != UI_QUIT)
        return false;
    if (heard)
        chan_forward(remote, msg);
    else if (msg->type == UI_QUIT || msg->type == UI_DETACH)
        session_quit((int)msg->field[0].number);
    return true;
}

static void on_interrupt(evutil_socket_t number, short what, void *context) {
    if (status.len > 0)
        chan_send(remote, UI_CANCEL);
    else
        session_quit(128 + SIGINT);
}

void attach_run(const char *verb) {
    static const struct route routes[] = { { ANY_MESSAGE, ANY_STATE, on_remote_message }, { 0 } };
    static const struct peer peer = { "the leader", routes, on_remote_ended };
    char *cause = NULL;
    int fd = attach_dial(verb, &launch.flags, &cause);
    if (fd < 0)
        fatal("%s", cause);
    remote = chan_new(fd, &peer, (char *)verb, launch.loop);
    /* Ctrl+C stops the work, as without a leader. Any other signal only detaches. */
    if (streq(verb, "single"))
        event_add(event_new(launch.loop, SIGINT, EV_SIGNAL, on_interrupt, NULL), NULL);
    ui_set_state(UI_ATTACHED);
    for (bool never = false;;)
        session_wait(&never);
}

const struct strv *attach_status(void) {
    return &status;
}

int attach_leader(void) {
    const char *verb = launch.operands.item[0];
    char *cause = NULL;
    if (streq(verb, "start") && !start_leader(&cause))
        fatal("%s", cause);
    attach_run(streq(verb, "stop") ? verb : "status");
}

int attach_dashboard(void) {
    service_start(service_save_terminal());
    ui_set_state(UI_ATTACHED);
    for (bool never = false;;)
        session_wait(&never);
}
