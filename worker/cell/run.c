/*
 * A command gets a pipe or socket as it is. In place of a terminal it gets one of the cell's own,
 * and in place of an output file a pipe, so that it holds nothing of the host to reopen or change.
 */
#include "worker/cell/run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/log.h"
#include "worker/cell/init.h"
#include "worker/tools/spawn.h"

#define STREAMS 3
#define CHUNK 65536
/* After the command's end, a process that it left behind may write this much more. */
#define DRAIN_CHUNKS 32

enum { AWAITING_JOB = CHAN_FIRST_STATE, AWAITING_STREAMS = 2, RUNNING = 4 };

struct relay {
    int from, to; /* from is -1 once it has ended */
    struct buf held;
};

static struct {
    const struct job_context *context;
    struct chan *chan;
    struct strv words, argv; /* as given, and as run */
    pid_t pid;
    int outer[STREAMS], inner[STREAMS];
    int terminal, master, slave;
    struct termios modes;
    bool raw;
    struct relay relays[STREAMS + 1];
    size_t relay_count;
} run = { .terminal = -1, .master = -1, .slave = -1 };

static void add_relay(int from, int to) {
    run.relays[run.relay_count++] = (struct relay){ from, to };
}

static void copy_size(void) {
    struct winsize size;
    if (ioctl(run.terminal, TIOCGWINSZ, &size) == 0)
        ioctl(run.master, TIOCSWINSZ, &size);
}

static void open_terminal(void) {
    static const int preferred[] = { STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO };
    for (size_t i = 0; i < NITEMS(preferred) && run.terminal < 0; i++)
        if (isatty(run.outer[preferred[i]]))
            run.terminal = run.outer[preferred[i]];
    if (run.terminal < 0 || tcgetattr(run.terminal, &run.modes) < 0)
        return;
    run.master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (run.master < 0 || unlockpt(run.master) < 0 ||
        (run.slave = ioctl(run.master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
        fatal("cannot make a terminal for the command: %m");
    struct termios inner = run.modes, outer = run.modes;
    cfmakeraw(&outer);
    run.raw = isatty(run.outer[STDIN_FILENO]);
    /* One of the two turns newlines: the real one, if others may be writing to it as well. */
    if (!run.raw || !isatty(run.outer[STDOUT_FILENO])) {
        inner.c_oflag &= ~(tcflag_t)OPOST;
        outer.c_oflag = run.modes.c_oflag;
    }
    tcsetattr(run.slave, TCSANOW, &inner);
    copy_size();
    add_relay(run.master, run.terminal);
    if (run.raw) {
        tcsetattr(run.outer[STDIN_FILENO], TCSADRAIN, &outer);
        add_relay(run.outer[STDIN_FILENO], run.master);
    }
}

static bool is_same_file(int a, int b) {
    struct stat first, second;
    return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
        first.st_ino == second.st_ino;
}

static int inner_stream(int stream) {
    int outer = run.outer[stream], ends[2];
    struct stat info;
    if (isatty(outer))
        return run.slave;
    /* A directory would be a way into the host's tree. */
    if (fstat(outer, &info) < 0 || S_ISDIR(info.st_mode))
        return open("/dev/null", O_RDWR | O_CLOEXEC);
    if (stream == STDIN_FILENO || S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode))
        return outer;
    if (stream == STDERR_FILENO && is_same_file(outer, run.outer[STDOUT_FILENO]))
        return run.inner[STDOUT_FILENO];
    if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0)
        fatal("pipe: %m");
    add_relay(ends[0], outer);
    return ends[1];
}

static _Noreturn void exec_command(const void *unused) {
    if (setsid() < 0 || (run.slave >= 0 && ioctl(run.slave, TIOCSCTTY, 0) < 0))
        fatal("cannot give the command its session: %m");
    for (int i = 0; i < STREAMS; i++)
        if (dup2(run.inner[i], i) < 0)
            fatal("cannot give the command its streams: %m");
    run.context->confine_command();
    environ = (char **)run.context->environment;
    execvp(run.argv.item[0], run.argv.item);
    int status = errno == ENOENT ? 127 : 126;
    AUTO_FREE char *message = xasprintf("cannot run %s: %m", run.argv.item[0]);
    log_to_stderr(message);
    _exit(status);
}

static bool on_job(void *context, struct msg *msg) {
    PAIRS_EACH (name, value, msg_list(msg))
        if (streq(name, "arg"))
            strv_add(&run.words, value);
    chan_set_state(run.chan, AWAITING_STREAMS);
    return run.words.len > 0;
}

static bool on_streams(void *context, struct msg *msg) {
    for (int i = 0; i < STREAMS; i++)
        run.outer[i] = msg_fd(msg);
    /* First, so that a refusal finds the terminal as it was. */
    init_begin_job();
    open_terminal();
    for (int i = 0; i < STREAMS; i++)
        run.inner[i] = inner_stream(i);
    run.context->command_prefix(&run.argv);
    strv_add_all(&run.argv, strv_items(&run.words));
    if ((run.pid = spawn_child(exec_command, NULL)) < 0)
        fatal("cannot start the command: %m");
    chan_set_state(run.chan, RUNNING);
    return true;
}

static bool on_signal(void *context, struct msg *msg) {
    int number = (int)msg_num(msg);
    if (number == SIGWINCH && run.master >= 0)
        copy_size();
    else
        kill(-run.pid, number);
    return true;
}

static void restore_terminal(void) {
    if (run.raw)
        tcsetattr(run.outer[STDIN_FILENO], TCSADRAIN, &run.modes);
}

static void on_cancel(void *context, const char *cause) {
    if (run.pid > 0)
        kill(-run.pid, SIGKILL);
    restore_terminal();
    _exit(1);
}

/* Moves what is ready, and returns whether there was any. */
static bool pump(struct relay *relay) {
    if (relay->held.len == 0) {
        ssize_t got = read(relay->from, buf_reserve(&relay->held, CHUNK), CHUNK);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            relay->from = -1;
        if (got <= 0)
            return false;
        buf_commit(&relay->held, (size_t)got);
    }
    ssize_t wrote = write(relay->to, relay->held.data, relay->held.len);
    if (wrote >= 0) {
        buf_consume(&relay->held, (size_t)wrote);
    } else if (errno != EAGAIN && errno != EINTR) {
        /* The command learns of it as a broken pipe. */
        close(relay->from);
        relay->from = -1;
    }
    return relay->from >= 0;
}

static void relay_until_exit(void) {
    AUTO_CLOSE int exited = (int)syscall(SYS_pidfd_open, run.pid, 0);
    if (exited < 0)
        fatal("cannot watch the command: %m");
    struct pollfd ready[2 + NITEMS(run.relays)] = { { exited, POLLIN },
        { chan_fd(run.chan), POLLIN } };
    while (ready[0].revents == 0) {
        for (size_t i = 0; i < run.relay_count; i++) {
            const struct relay *relay = &run.relays[i];
            ready[2 + i] = relay->held.len > 0 && relay->from >= 0
                ? (struct pollfd){ relay->to, POLLOUT }
                : (struct pollfd){ relay->from, POLLIN };
        }
        poll(ready, 2 + run.relay_count, -1);
        for (size_t i = 0; i < run.relay_count; i++)
            if (ready[2 + i].revents)
                pump(&run.relays[i]);
        if (ready[1].revents)
            chan_wait(run.chan, 0);
    }
}

static void drain(struct relay *relay) {
    for (int chunks = 0; relay->to != run.master && chunks < DRAIN_CHUNKS && pump(relay);)
        if (relay->held.len > 0)
            poll(&(struct pollfd){ relay->to, POLLOUT }, 1, -1);
        else
            chunks++;
}

void run_command(int socket, const struct job_context *context) {
    static const struct route routes[] = {
        { SUP_JOB, AWAITING_JOB, on_job },
        { SUP_STREAMS, AWAITING_STREAMS, on_streams },
        { SUP_SIGNAL, RUNNING, on_signal },
        { 0 },
    };
    static const struct peer peer = { "the supervisor", routes, on_cancel };
    run.context = context;
    run.chan = chan_new(socket, &peer, NULL, NULL);
    while (chan_state(run.chan) != RUNNING)
        chan_wait(run.chan, -1);
    relay_until_exit();
    int status = 0;
    if (waitpid(run.pid, &status, 0) < 0)
        fatal("cannot wait for the command: %m");
    for (size_t i = 0; i < run.relay_count; i++)
        drain(&run.relays[i]);
    restore_terminal();

    AUTO_STRV struct strv notices = { 0 };
    context->check_git(&notices);
    STRV_EACH (notice, &notices)
        chan_send(run.chan, JOB_NOTICE, TEXT(notice));
    chan_send(run.chan, JOB_RESULT,
        NUM(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)), BYTES("", 0),
        TEXT(""), TEXT(""), BYTES("", 0));
    for (int i = 0; i < STREAMS; i++)
        close(run.outer[i]);
    init_end_job();
}
