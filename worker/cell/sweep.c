/* Commands get a moment to remove their lock files before they are killed. */
#include "worker/cell/sweep.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"

#define GRACE_MS 200
#define COMMAND_LIMIT 200

struct process {
    pid_t pid, parent;
    bool ended, is_job;
};

static size_t read_start(pid_t pid, const char *name, char *text, size_t size) {
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", pid, name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    size_t len = got < 0 ? 0 : (size_t)got;
    text[len] = '\0';
    return len;
}

/* Fills the buffer with a struct process for each one in sight. */
static void list_processes(struct buf *list) {
    DIR *proc = opendir("/proc");
    if (proc == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        char status[128];
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        const char *rest = pid > 0 && read_start(pid, "stat", status, sizeof(status))
            ? strrchr(status, ')')
            : NULL;
        if (rest == NULL || strlen(rest) < sizeof(") S 1") - 1)
            continue;
        struct process process = { pid, (pid_t)strtol(rest + 4, NULL, 10), rest[2] == 'Z',
            strstr(status, " (kigi-worker) ") != NULL };
        buf_add(list, &process, sizeof(process));
    }
    closedir(proc);
}

static void add_command(pid_t pid, struct strv *commands) {
    char line[COMMAND_LIMIT];
    size_t len = read_start(pid, "cmdline", line, sizeof(line));
    /* In the middle of an exec, a process has only a name. */
    if (len == 0 && (len = read_start(pid, "comm", line, sizeof(line))) > 0)
        line[--len] = '\0';
    for (size_t i = 0; i + 1 < len; i++)
        if (line[i] == '\0')
            line[i] = ' ';
    if (len > 0)
        strv_add(commands, line);
}

static void signal_below(const struct buf *list, pid_t parent, int number, struct strv *commands) {
    const struct process *all = (const void *)list->data;
    for (size_t i = 0; i < list->len / sizeof(*all); i++) {
        if (all[i].parent != parent || all[i].pid == getpid())
            continue;
        if (commands && !all[i].is_job && !all[i].ended)
            add_command(all[i].pid, commands);
        signal_below(list, all[i].pid, number, all[i].is_job ? commands : NULL);
        kill(all[i].pid, number);
    }
}

static void signal_descendants(int number, struct strv *commands) {
    AUTO_BUF struct buf list = { 0 };
    list_processes(&list);
    signal_below(&list, getpid(), number, commands);
    /* In the cell's own namespace this is atomic, so that no fork can outrun it. */
    if (getpid() == 1 && number == SIGKILL)
        kill(-1, SIGKILL);
}

/* Reaps for at most so long, and returns whether any child is left. */
static bool reap(int64_t milliseconds) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    for (int64_t end = monotonic_ms() + milliseconds;;) {
        pid_t pid = waitpid(-1, NULL, WNOHANG | __WALL);
        int64_t left = end - monotonic_ms();
        if (pid < 0 || (pid == 0 && left <= 0))
            return pid == 0;
        if (pid == 0)
            sigtimedwait(&child, NULL, &(struct timespec){ 0, left * 1000000 });
    }
}

void sweep_descendants(struct strv *commands) {
    if (!reap(0))
        return;
    signal_descendants(SIGTERM, commands);
    for (int64_t wait = GRACE_MS; reap(wait); wait = GRACE_MS / 10)
        signal_descendants(SIGKILL, NULL);
}
