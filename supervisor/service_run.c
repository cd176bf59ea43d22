/* The interface's terminal, and the person's own programs that run for it. */
#include "supervisor/includes.h"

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
    sighandler_t on_interrupt; /* to put back once the editor has ended */
};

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
    struct buf *result = temp_buf();
    int status = 0;
    bool done = waitpid(task->pid, &status, 0) > 0 && status == 0 &&
        file_read(AT_FDCWD, task->path, RESULT_LIMIT, result);
    SERVICE_REPLY(
        task->id, done ? SERVICE_DONE : SERVICE_FAILED, "", WEXITSTATUS(status), BUF(result));
    if (task->on_interrupt)
        signal(SIGINT, task->on_interrupt);
    unlink(temp(task->path));
    close(pidfd);
}

/* Unconfined, so nothing is looked for where a tool could have put it. */
static _Noreturn void exec_program(const char *script, const char *file) {
    auth_shell_export(true);
    signal(SIGPIPE, SIG_DFL);
    if (chdir("/") == 0)
        execl("/bin/sh", "sh", "-c", script, "sh", file, NULL);
    _exit(127);
}

void service_run_program(const struct service_request *request) {
    int script = word_index(programs, request->words[0]);
    /* Not in /tmp, which may be the workspace: no tool may read or re-point this file. */
    const char *path = home_state_directory("run") ? home_path("run/draft-XXXXXX.md") : "";
    struct task *task = NEW(struct task, request->id, -1, xstrdup(path));
    AUTO_CLOSE int fd = mkostemps(task->path, strlen(".md"), O_CLOEXEC);
    if (script % 2 == 0 && file_write_fd(fd, request->data.data, request->data.len) &&
        (task->pid = fork()) == 0)
        exec_program(programs[script + 1], task->path);
    /* Ctrl+C is the editor's while it has the terminal. */
    task->on_interrupt = script == 0 ? signal(SIGINT, SIG_IGN) : NULL;
    /* Without a process to watch, the callback comes at once and reports the failure. */
    int pidfd = pidfd_open(task->pid, 0);
    task->pid = task->pid < 0 ? getpid() : task->pid;
    loop_once(pidfd, pidfd < 0 ? EV_TIMEOUT : EV_READ, on_program_ended, task, NULL);
}
