/*
 * usage: killer REPORT ROLE MOMENT COMMAND...
 * Runs a command, and kills one of its processes with SIGKILL at a repeatable moment: just before
 * the MOMENTth system call with an effect that any of them makes while ROLE has a process. With
 * MOMENT 0 it kills nothing. It returns the command's status once every process has ended.
 *
 * A role is a program's name, except that kigi-worker is "keeper", "init" or "job". REPORT gets:
 *
 *   killed PID          moments ROLE COUNT          left ROLE PID (if it outstayed the command)
 */
#include <err.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/strv.h"

#define PATIENCE_SECS 120
#define AFTERMATH_SECS 20
#define OPTIONS \
    (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | \
        PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL)

static const char effects[] =
    "write writev pwrite64 sendmsg sendto ftruncate fsync fdatasync rename renameat renameat2 link "
    "linkat unlink unlinkat mkdir execve clone clone3 unshare setns pivot_root seccomp capset "
    "landlock_restrict_self kill connect";

static struct role {
    char *name;
    long living, moments;
} roles[256];

static struct process {
    pid_t pid;
    struct role *role;
} processes[1024];

static size_t process_count;
static FILE *report;

static struct role *find_role(const char *name) {
    struct role *role = roles;
    while (role->name && !streq(role->name, name))
        if (++role == roles + NITEMS(roles) - 1)
            errx(2, "too many programs");
    if (role->name == NULL)
        role->name = xstrdup(name);
    return role;
}

static struct process *find_process(pid_t pid) {
    for (size_t i = 0; i < process_count; i++)
        if (processes[i].pid == pid)
            return &processes[i];
    return NULL;
}

static void forget(pid_t pid) {
    struct process *process = find_process(pid);
    if (process == NULL)
        return;
    process->role->living--;
    *process = processes[--process_count];
}

static struct role *identify(pid_t pid, bool has_executed) {
    AUTO_FREE char *path = xasprintf("/proc/%d/stat", pid);
    AUTO_BUF struct buf status = { 0 };
    if (!file_read(AT_FDCWD, path, 4096, &status) || status.len == 0)
        return find_role("fork");
    char *name = strchr(status.data, '(') + 1, *end = strrchr(name, ')');
    const struct process *parent = find_process((pid_t)strtol(end + strlen(") S "), NULL, 10));
    const char *above = parent ? parent->role->name : "";
    *end = '\0';
    if (has_executed)
        return find_role(streq(name, "kigi-worker") ? "keeper" : name);
    return find_role(streq(above, "keeper") ? "init" : streq(above, "init") ? "job" : "fork");
}

static void note(pid_t pid, bool has_executed) {
    struct role *role = identify(pid, has_executed);
    forget(pid);
    if (process_count == NITEMS(processes))
        errx(2, "too many processes");
    processes[process_count++] = (struct process){ pid, role };
    role->living++;
}

/* The one that is about to act, if it has the role. Otherwise the moment picks among them. */
static void kill_one(const struct role *victim, pid_t actor) {
    long passed = victim->moments % victim->living;
    pid_t pid = find_process(actor)->role == victim ? actor : 0;
    for (size_t i = 0; pid == 0; i++)
        if (processes[i].role == victim && passed-- == 0)
            pid = processes[i].pid;
    kill(pid, SIGKILL);
    fprintf(report, "killed %d\n", pid);
}

static void count_moment(const struct role *victim, long moment, pid_t actor) {
    for (struct role *role = roles; role->name; role++)
        role->moments += role->living > 0;
    if (victim->living > 0 && victim->moments == moment)
        kill_one(victim, actor);
}

static long trace(int request, pid_t pid, long data) {
    return ptrace(request, pid, NULL, data);
}

static pid_t start(char **command) {
    AUTO_STRV struct strv calls = { 0 };
    int go[2];
    char byte = 0;
    pid_t pid = pipe2(go, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid < 0 || (pid > 0 && trace(PTRACE_SEIZE, pid, OPTIONS) < 0))
        err(2, "cannot trace %s", *command);
    close(go[1]);
    if (pid > 0)
        return pid;
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    strv_split(&calls, effects, " ");
    STRV_EACH (call, &calls)
        seccomp_rule_add(filter, SCMP_ACT_TRACE(0), seccomp_syscall_resolve_name(call), 0);
    if (read(go[0], &byte, 1) == 0 && seccomp_load(filter) == 0)
        execvp(*command, command);
    err(127, "%s", *command);
}

static void on_alarm(int number) {
    /* It only interrupts the wait. */
}

int main(int argc, char **argv) {
    if (argc < 5 || !(report = fopen(argv[1], "we")))
        errx(2, "usage: killer REPORT ROLE MOMENT COMMAND...");
    const struct role *victim = find_role(argv[2]);
    long moment = strtol(argv[3], NULL, 10);
    pid_t first = start(argv + 4);
    int status = 0, result = 2;
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
    alarm(PATIENCE_SECS);
    for (pid_t pid; (pid = waitpid(-1, &status, __WALL)) > 0;) {
        int event = status >> 16;
        if (!WIFSTOPPED(status) && pid == first) {
            result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            alarm(AFTERMATH_SECS);
        }
        if (!WIFSTOPPED(status)) {
            forget(pid);
            continue;
        }
        if (event == PTRACE_EVENT_EXEC || find_process(pid) == NULL)
            note(pid, event == PTRACE_EVENT_EXEC);
        if (event == PTRACE_EVENT_SECCOMP)
            count_moment(victim, moment, pid);
        trace(PTRACE_CONT, pid, event ? 0 : WSTOPSIG(status));
    }
    for (size_t i = 0; i < process_count; i++)
        fprintf(report, "left %s %d\n", processes[i].role->name, processes[i].pid);
    for (const struct role *role = roles; role->name; role++)
        fprintf(report, "moments %s %ld\n", role->name, role->moments);
    return fclose(report) == 0 ? result : 2;
}
