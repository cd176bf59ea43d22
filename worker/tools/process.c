/*
 * The job is a subreaper: however a descendant detaches itself, it becomes the job's child once
 * its parents are gone. Killing children until there are none therefore ends the whole tree, and
 * never signals a process id that could have been reused.
 */
#include "worker/tools/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/landlock.h"
#include "lib/log.h"
#include "worker/tools/path.h"
#include "worker/tools/spawn.h"

/* How long a program has to remove its lock files after SIGTERM. */
#define TERMINATE_MS 300
/* How long to wait for the last words of a process substitution, or the first of a server. */
#define STRAGGLER_MS 25

struct watch {
    struct process *process;
    pid_t child;             /* 0 once reaped */
    struct chan *supervisor; /* NULL once the result is sent */
    bool hung_up, reader_done;
};

struct birth {
    const struct call *call;
    const struct process *process;
    const int *out;
};

static int child_signals = -1;

static void watch_children(void) {
    if (child_signals >= 0)
        return;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    if (signal(SIGCHLD, SIG_DFL) == SIG_ERR || sigprocmask(SIG_BLOCK, &set, NULL) < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        (child_signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        fatal("cannot watch child processes: %m");
}

static void forbid_writing(void) {
    int ruleset = landlock_new(LANDLOCK_ALL & ~(LANDLOCK_READ | LANDLOCK_ACCESS_FS_EXECUTE), false);
    if (ruleset < 0)
        return;
    landlock_allow(ruleset, "/dev/null", LANDLOCK_ACCESS_FS_WRITE_FILE);
    landlock_enforce(ruleset);
}

static _Noreturn void become(const void *context) {
    const struct birth *birth = context;
    const struct call *call = birth->call;
    const struct process *process = birth->process;
    const int *out = birth->out;
    sigset_t none;
    sigemptyset(&none);
    int input = process->input ? *process->input : open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (setpgid(0, 0) < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
        dup2(input, STDIN_FILENO) < 0 || dup2(out[STREAM_OUTPUT], STDOUT_FILENO) < 0 ||
        dup2(out[process->errors_apart ? STREAM_ERRORS : STREAM_OUTPUT], STDERR_FILENO) < 0 ||
        (process->directory && fchdir(*process->directory) < 0))
        fatal("cannot prepare to run %s: %m", process->program);
    if (process->read_only)
        forbid_writing();
    call->cell->confine_command();
    execve(process->program, (char *const *)process->argv,
        (char *const *)(process->environment ? process->environment : call->cell->environment));
    int error = errno;
    dprintf(STDERR_FILENO, "cannot run %s: %m\n", process->program);
    _exit(error == ENOENT ? 127 : 126);
}

static pid_t start(struct call *call, struct process *process) {
    int out[STREAM_COUNT] = { -1, -1 };
    process->pipe[STREAM_ERRORS] = -1;
    for (int i = 0; i < (process->errors_apart ? STREAM_COUNT : 1); i++) {
        int ends[2];
        if (pipe2(ends, O_CLOEXEC) < 0)
            call_fail(call, "Cannot start %s: %m.", process->program);
        process->pipe[i] = ends[0];
        out[i] = ends[1];
    }
    pid_t child = spawn_child(become, &(struct birth){ call, process, out });
    if (child < 0)
        call_fail(call, "Cannot start %s: %m.", process->program);
    for (int i = 0; i < STREAM_COUNT; i++)
        cleanup_fd(&out[i]);
    return child;
}

/* Returns whether any child is left. */
static bool reap(struct watch *watch) {
    struct signalfd_siginfo ignored;
    while (read(child_signals, &ignored, sizeof(ignored)) > 0)
        continue;
    pid_t pid = 0;
    for (int status = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != watch->child)
            continue;
        watch->child = 0;
        watch->process->ending = WIFEXITED(status) ? ENDED_EXIT : ENDED_SIGNAL;
        watch->process->code = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    }
    return pid == 0;
}

static void read_stream(struct watch *watch, int stream) {
    static char data[65536];
    struct process *process = watch->process;
    ssize_t got = read(process->pipe[stream], data, sizeof(data));
    if (got <= 0) {
        close(process->pipe[stream]);
        process->pipe[stream] = -1;
    } else if (!watch->reader_done) {
        watch->reader_done = !process->read(process->context, stream, data, (size_t)got);
    }
}

/* Handles the next events. Returns false if the deadline has passed. */
static bool step(struct watch *watch, int64_t deadline) {
    struct process *process = watch->process;
    struct pollfd ready[] = {
        [STREAM_OUTPUT] = { process->pipe[STREAM_OUTPUT], POLLIN, 0 },
        [STREAM_ERRORS] = { process->pipe[STREAM_ERRORS], POLLIN, 0 },
        { child_signals, POLLIN, 0 },
        { watch->hung_up || !watch->supervisor ? -1 : chan_fd(watch->supervisor),
            process->wake ? POLLIN | POLLRDHUP : POLLRDHUP, 0 },
    };
    int64_t now = monotonic_ms(), alarm = process->wake_at ? process->wake_at : INT64_MAX;
    poll(ready, NITEMS(ready), (int)MAX(0, MIN(MIN(deadline, alarm) - now, INT_MAX)));
    watch->hung_up |= (ready[STREAM_COUNT + 1].revents & ~POLLIN) != 0;
    if ((ready[STREAM_COUNT + 1].revents == POLLIN && chan_wait(watch->supervisor, 0)) ||
        alarm <= now) {
        process->wake_at = 0;
        if (process->wake && !watch->hung_up)
            process->wake(process->context);
    }
    for (int stream = 0; stream < STREAM_COUNT; stream++)
        if (ready[stream].revents)
            read_stream(watch, stream);
    if (ready[STREAM_COUNT].revents)
        reap(watch);
    return now < deadline;
}

static pid_t parent_of(int proc, const char *pid) {
    AUTO_FREE char *path = xasprintf("%s/stat", pid);
    AUTO_BUF struct buf status = { 0 };
    const char *name_end =
        file_read(proc, path, 4096, &status) ? strrchr(buf_text(&status), ')') : NULL;
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

/* Signals each child, with its process group if it leads one. Returns whether any took it. */
static bool signal_children(int number) {
    DIR *proc = opendir("/proc");
    if (proc == NULL)
        fatal("cannot list processes: %m");
    bool signalled = false;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && parent_of(dirfd(proc), entry->d_name) == getpid()) {
            if (getpgid(pid) == pid)
                kill(-pid, number);
            signalled |= kill(pid, number) == 0;
        }
    }
    closedir(proc);
    return signalled;
}

static void end_tree(struct watch *watch) {
    signal_children(SIGTERM);
    for (int64_t deadline = monotonic_ms() + TERMINATE_MS; reap(watch) && step(watch, deadline);)
        continue;
    while (reap(watch) && signal_children(SIGKILL))
        step(watch, monotonic_ms() + STRAGGLER_MS);
}

bool process_lingers(const struct process *process) {
    return process->pipe[STREAM_OUTPUT] >= 0 || process->pipe[STREAM_ERRORS] >= 0;
}

static bool goes_on(const struct watch *watch) {
    return (watch->child || (watch->process->is_task && process_lingers(watch->process))) &&
        !watch->hung_up && !watch->reader_done;
}

void process_run(struct call *call, struct process *process) {
    watch_children();
    struct watch watch = { process, start(call, process), call->chan };
    int64_t started = monotonic_ms();
    while (goes_on(&watch) && step(&watch, started + MIN(process->timeout_ms, INT64_MAX / 2)))
        continue;
    bool timed_out = goes_on(&watch);
    if (watch.child || timed_out)
        end_tree(&watch);
    int64_t deadline = monotonic_ms() + STRAGGLER_MS;
    while (process_lingers(process) && step(&watch, deadline))
        continue;
    if (watch.hung_up || watch.reader_done)
        end_tree(&watch);
    process->wake = NULL;
    if (watch.hung_up && !process->is_task)
        call_finish(call, 1);
    if (timed_out || watch.reader_done)
        process->ending = timed_out ? ENDED_TIMEOUT : ENDED_BY_READER;
}

void process_drain(struct process *process) {
    struct watch watch = { .process = process };
    while (process_lingers(process))
        step(&watch, INT64_MAX);
}

int process_input(const struct buf *data) {
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (fd < 0 || !file_write_fd(fd, buf_text(data), data->len) || lseek(fd, 0, SEEK_SET) < 0)
        fatal("cannot hold a program's input: %m");
    return fd;
}

char *process_find(const struct call *call, const char *name) {
    AUTO_STRV struct strv directories = { 0 };
    for (const char *const *variable = call->cell->environment; *variable; variable++)
        if (has_prefix(*variable, "PATH="))
            strv_split(&directories, *variable + strlen("PATH="), ":");
    STRV_EACH (directory, &directories) {
        char *path = path_join(directory, name);
        if (path[0] == '/' && !path_within(path, call->cell->workspace) && access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return path_join("/bin", name);
}
