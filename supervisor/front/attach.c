#include "supervisor/includes.h"

static struct chan *remote;
struct strv attach_status;
static bool heard; /* before that, the leader itself would read what is sent */

/* Through the directory's descriptor, as a home may be too long for an address. */
static int open_socket(int directory, bool listens) {
    struct sockaddr_un address = { AF_UNIX };
    sprintf(address.sun_path, "/proc/self/fd/%d/" LEADER_SOCKET, directory);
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
        AUTO_CLOSE int directory = home_open_directory(*name);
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
    const char *share = temp_text("KIGI_SHARE_DIR=%s", launch.kigi_home);
    lock = fcntl(lock, F_DUPFD, LEADER_LOCK_FD + 1);
    if (daemon(0, 0) == 0 && dup2(log, STDERR_FILENO) >= 0 &&
        dup2(listener, LEADER_LISTENER_FD) >= 0 && dup2(lock, LEADER_LOCK_FD) >= 0 &&
        close_range(LEADER_LOCK_FD + 1, ~0U, 0) == 0)
        execle(launch.self, LEADER_PROGRAM, NULL, WORDS(temp_text("HOME=%s", launch.home), share));
    _exit(1);
}

/* The kernel frees a dead leader's lock, so a socket without a holder is known to be stale. */
static bool start_leader(void) {
    file_make_directories(launch.kigi_home);
    AUTO_CLOSE int directory = home_open_directory("run"), logs = home_open_directory("logs");
    int flags = O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    /* Of two that start at once, the second waits here and then finds the first's socket. */
    flock(directory, LOCK_EX);
    AUTO_CLOSE int found = -1, running = discover(&found);
    AUTO_CLOSE int lock = openat(directory, LEADER_LOCK, flags, 0600);
    AUTO_CLOSE int log = openat(logs, "leader.log", flags, 0600);
    if (running >= 0)
        return true;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) < 0)
        return failure("a leader holds %s/run/" LEADER_LOCK " but does not listen; if this home is "
                       "shared between machines, it runs on another",
            launch.kigi_home);
    if (lock >= 0)
        unlinkat(directory, LEADER_SOCKET, 0);
    AUTO_CLOSE int listener = log < 0 || lock < 0 ? -1 : open_socket(directory, true);
    pid_t pid = listener < 0 ? -1 : fork();
    if (pid == 0)
        become_leader(listener, lock, log);
    return (pid > 0 && waitpid(pid, NULL, 0) > 0) ||
        failure("cannot start the leader, which needs to write %s", home_path("{run,logs}"));
}

int attach_dial(const char *verb, const struct strv *flags) {
    static const struct peer peer = { "the leader" };
    bool creates = matches("@(open|single|dispatch)", verb);
    if (creates && !start_leader())
        return -1;
    AUTO_CLOSE int lock = -1, fd = discover(&lock);
    /* The environment holds keys, so it goes to nobody else's socket. */
    if (fd < 0 || !leader_is_own(fd)) {
        failure(fd < 0 ? "no leader is running" : "the leader belongs to another user");
        return -1;
    }
    mode_t mask = umask(0);
    umask(mask);
    struct strv *sent = PAIRS("directory", launch.workspace, "umask", temp_number(mask));
    struct chan *greeter = chan_new(fcntl(fd, F_DUPFD_CLOEXEC, 0), &peer, NULL, NULL);
    chan_send(greeter, CLIENT_HELLO, TEXT(frame_version()), TEXT(verb),
        LIST(strv_append(sent, flags)), LIST(creates ? &launch.environment : NULL), FD(lock));
    chan_free(greeter);
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static void on_remote_message(void *context, struct msg *msg) {
    heard = true;
    if (msg->type == SUP_EXIT)
        session_exit((int)msg->field[0].number, MSG_TEXT(msg, 1));
    if (msg->type == SUP_STATUS)
        strv_set(&attach_status, msg_list(msg));
    if (msg->type != HUB_WELCOME)
        chan_forward(ui.chan, msg);
    chan_throttle(remote, ui.chan);
}

static void on_remote_ended(void *verb, const char *cause) {
    fatal_if(cause, "%s", cause);
    if (streq(verb, "stop"))
        session_exit(0, NULL);
    fatal_if(!heard, "the leader hung up: see %s/logs/leader.log", launch.kigi_home);
    fatal("the leader has ended, or this client fell too far behind: `kigi --leader -c` goes on");
}

bool attach_on_message(void *context, struct msg *msg) {
    if (msg->type == UI_REQUEST && service_is_local(MSG_TEXT(msg, 1)))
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
    if (attach_status.len > 0)
        chan_send(remote, UI_CANCEL);
    else
        session_quit(128 + SIGINT);
}

void attach_run(const char *verb) {
    static const struct route all[2] = { { ANY_MESSAGE, ANY_STATE, .take = on_remote_message } };
    static const struct peer peer = { "the leader", all, on_remote_ended };
    int fd = attach_dial(verb, &launch.flags);
    require(fd >= 0);
    remote = chan_new(fd, &peer, (char *)verb, launch_loop());
    /* Ctrl+C stops the work, as without a leader. Any other signal only detaches. */
    if (streq(verb, "single"))
        loop_watch(SIGINT, EV_SIGNAL, on_interrupt, NULL);
    chan_set_state(ui.chan, UI_ATTACHED);
    session_serve();
}

void attach_leader(void) {
    const char *verb = launch.operands.item[0];
    require(!streq(verb, "start") || start_leader());
    attach_run(streq(verb, "stop") ? verb : "status");
}

void attach_dashboard(void) {
    service_start(service_save_terminal());
    chan_set_state(ui.chan, UI_ATTACHED);
    session_serve();
}
