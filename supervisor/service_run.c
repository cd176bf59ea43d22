/*
 * The interface's terminal, and what runs for it: the person's own programs, and jobs in the cell.
 */
#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "lib/file.h"
#include "supervisor/audit.h"
#include "supervisor/auth_shell.h"
#include "supervisor/boundary.h"
#include "supervisor/call.h"
#include "supervisor/home.h"
#include "supervisor/launch.h"
#include "supervisor/service.h"
#include "supervisor/ui.h"

#define RESULT_LIMIT (16U << 20)
#define QUIET "exec </dev/null >/dev/null 2>&1; "
#define TERMINAL_RESET \
    "\033[?2026l\033[<u\033[>4m\033[?1002;1004;1006;2004l\0337\033[?1049l\033[?7;25h\033[0m" \
    "\033]112\033\\\033[23;0t\r\n"

/* Each gets the request's data in the file $1, and leaves its result there. */
static const char *const *const programs = WORDS("edit",
    "eval \"exec ${VISUAL:-${EDITOR:-vi}} \\\"\\$1\\\"\"", "copy",
    QUIET "[ -z \"$TMUX\" ] || tmux load-buffer \"$1\"; "
          "wl-copy <\"$1\" || xclip -selection clipboard <\"$1\" || xsel -bi <\"$1\"",
    "paste",
    QUIET "for c in 'wl-paste -t image/png' 'wl-paste -n' 'xclip -selection clipboard -o' "
          "'xclip -selection clipboard -t image/png -o' 'xsel -bo'; do $c >\"$1\" && exit; done",
    "primary", QUIET "wl-paste -pn >\"$1\" || xclip -o >\"$1\" || xsel -o >\"$1\"");

struct task {
    int64_t id;
    pid_t pid;
    char *path;
    struct chan *job;
    bool creates;
    sighandler_t on_interrupt; /* to put back once the editor has ended */
};

static struct task *command; /* the job that can be cancelled */
static struct termios terminal;
static bool has_terminal;

bool service_save_terminal(void) {
    return has_terminal = isatty(STDOUT_FILENO) && tcgetattr(STDIN_FILENO, &terminal) == 0;
}

void service_restore_terminal(void) {
    if (has_terminal && tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal) == 0)
        file_write_fd(STDOUT_FILENO, TERMINAL_RESET, strlen(TERMINAL_RESET));
}

static void on_program_ended(evutil_socket_t pidfd, short what, void *context) {
    AUTO_FREE struct task *task = context;
    AUTO_FREE char *path = task->path;
    AUTO_BUF struct buf result = { 0 };
    int status = 0;
    bool done = waitpid(task->pid, &status, 0) > 0 && status == 0 &&
        file_read(AT_FDCWD, path, RESULT_LIMIT, &result);
    SERVICE_REPLY(
        task->id, done ? SERVICE_DONE : SERVICE_FAILED, "", WEXITSTATUS(status), BUF(&result));
    if (task->on_interrupt)
        signal(SIGINT, task->on_interrupt);
    unlink(path);
    close(pidfd);
}

/* Unconfined, so nothing is looked for where a tool could have put it. */
static _Noreturn void exec_program(const char *script, const char *file) {
    STRV_EACH (variable, &launch.environment)
        auth_shell_export(variable, true);
    signal(SIGPIPE, SIG_DFL);
    if (chdir("/") == 0)
        execl("/bin/sh", "sh", "-c", script, "sh", file, NULL);
    _exit(127);
}

void service_run_program(const struct service_request *request) {
    int script = word_index(programs, request->words[0]);
    struct task *task = xcalloc(1, sizeof(*task));
    /* Not in /tmp, which may be the workspace: no tool may read or re-point this file. */
    AUTO_FREE char *directory = home_state_directory("run");
    *task = (struct task){ request->id, -1,
        directory ? xasprintf("%s/draft-XXXXXX.md", directory) : xstrdup("") };
    AUTO_CLOSE int fd = mkostemps(task->path, strlen(".md"), O_CLOEXEC);
    if (script % 2 == 0 && file_write_fd(fd, request->data.data, request->data.len) &&
        (task->pid = fork()) == 0)
        exec_program(programs[script + 1], task->path);
    /* Ctrl+C is the editor's while it has the terminal. */
    task->on_interrupt = script == 0 ? signal(SIGINT, SIG_IGN) : NULL;
    /* Without a process to watch, the callback comes at once and reports the failure. */
    int pidfd = pidfd_open(task->pid, 0);
    task->pid = task->pid < 0 ? getpid() : task->pid;
    event_base_once(
        launch.loop, pidfd, pidfd < 0 ? EV_TIMEOUT : EV_READ, on_program_ended, task, NULL);
}

static void drop_job(struct task *task) {
    command = task == command ? NULL : command;
    chan_free(task->job);
    free(task);
}

static void on_job_ended(void *task, const char *cause) {
    service_finish(((struct task *)task)->id, false, cause ? cause : "[Interrupted]");
    drop_job(task);
}

/* The person named the path, so nobody is asked; but nothing of theirs is overwritten. */
static bool on_prepared(void *task, struct msg *msg) {
    if (((struct task *)task)->creates && msg->field[1].bytes.len > 0)
        on_job_ended(task, "the file exists");
    else
        chan_send(((struct task *)task)->job, SUP_COMMIT);
    return true;
}

static bool on_progress(void *context, struct msg *msg) {
    struct task *task = context;
    const char *text = msg->field[0].bytes.data;
    if (msg->type == JOB_OUTPUT)
        SERVICE_REPLY(task->id, SERVICE_PART, "", 0, msg->field[0]);
    else if (msg->type == JOB_BLOCKED)
        call_report_blocked(text, msg->field[1].bytes.data);
    else
        ui_notice(NOTICE_WARNING, "%s", text);
    chan_throttle(task->job, ui_chan());
    return true;
}

static bool on_result(void *task, struct msg *msg) {
    const char *image_type = msg->field[3].bytes.data;
    SERVICE_REPLY(((struct task *)task)->id, msg_num(msg) == 0 ? SERVICE_DONE : SERVICE_FAILED,
        image_type, 0, msg->field[*image_type ? 4 : 1]);
    drop_job(task);
    return true;
}

void service_run_job(const struct service_request *request) {
    static const struct route routes[] = { { JOB_PREPARED, ANY_STATE, on_prepared },
        { JOB_OUTPUT, ANY_STATE, on_progress }, { JOB_BLOCKED, ANY_STATE, on_progress },
        { JOB_NOTICE, ANY_STATE, on_progress }, { JOB_RESULT, ANY_STATE, on_result }, { 0 } };
    static const struct peer peer = { "a job", routes, on_job_ended };
    AUTO_STRV struct strv arguments = { 0 }, options = { 0 };
    AUTO_FREE char *cause = NULL;
    struct cell *cell = boundary_cell(false, &cause);
    if (cell == NULL) {
        service_finish(request->id, false, cause);
        return;
    }
    strv_add_all(&arguments, request->words + 1);
    strv_add_all(&options, WORDS("live", "true", home_ripgrep() ? "rg" : NULL, home_ripgrep()));
    if (pairs_get(&arguments, "command"))
        AUDIT("command", "subject", pairs_get(&arguments, "command"), "by", "person");
    struct task *task = xcalloc(1, sizeof(*task));
    *task = (struct task){ .id = request->id,
        .creates = streq(request->words[0], "write"),
        .job = cell_job(cell, request->words[0], &arguments, &options, &peer, task) };
    command = pairs_get(&arguments, "command") ? task : command;
}

void service_cancel_job(const struct service_request *request) {
    if (command)
        on_job_ended(command, "[Cancelled]");
    service_finish(request->id, true, NULL);
}
