/* The interface's terminal, and the person's own programs that run for it. */
#include "supervisor/includes.h"

#define RESULT_LIMIT (16U << 20)
#define TERMINAL_RESET \
    "\033[?2026l\033[<u\033[>4m\033[?1002;1004;1006;2004l\0337\033[?1049l\033[?7;25h\033[0m" \
    "\033]112\033\\\033[23;0t\r\n"

extern const char programs[];
__asm__(EMBEDDED("programs", EMBED("supervisor/front/programs.sh")));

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
    SERVICE_REPLY(task->id, SERVICE_END(done), "", WEXITSTATUS(status), BUF(result));
    if (task->on_interrupt)
        signal(SIGINT, task->on_interrupt);
    unlink(temp(task->path));
    close(pidfd);
}

void service_run_program(const struct service_request *request) {
    /* Not in /tmp, which may be the workspace: no tool may read or re-point this file. */
    char *path = home_path("run/draft-XXXXXX.md");
    AUTO_CLOSE int fd = home_state_directory("run") ? mkostemps(path, 3, O_CLOEXEC) : -1;
    bool written = fd >= 0 && file_write_fd(fd, request->data.data, request->data.len);
    const char *name = written ? request->words[0] : "none";
    pid_t pid = auth_shell_run(programs, PAIRS("kigi_program", name, "kigi_file", path), NULL);
    /* Ctrl+C is the editor's while it has the terminal. */
    struct task *task = NEW(struct task, request->id, pid, xstrdup(path),
        streq(name, "edit") ? signal(SIGINT, SIG_IGN) : NULL);
    int pidfd = pidfd_open(pid, 0);
    loop_once(pidfd, pidfd < 0 ? EV_TIMEOUT : EV_READ, on_program_ended, task, NULL);
}
