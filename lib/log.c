#include "lib/includes.h"

static const char *log_program = "kigi";
static int log_fd = -1;
static void (*log_report)(const char *message) = log_to_stderr;

static void write_line(int fd, const char *prefix, const char *message) {
    AUTO_BUF struct buf line = { 0 };
    text_add_visible(&line, message, strlen(message));
    dprintf(fd, "%s: %s\n", prefix, buf_text(&line));
}

void log_init(const char *program, int fd, void (*report)(const char *message)) {
    log_program = program;
    log_fd = fd;
    log_report = report ? report : log_to_stderr;
}

void log_to_stderr(const char *message) {
    write_line(STDERR_FILENO, "kigi", message);
}

void log_debug(const char *format, ...) {
    if (log_fd < 0)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    intmax_t seconds = now.tv_sec, micros = now.tv_nsec / 1000;
    AUTO_FREE char *prefix = xasprintf("%jd.%06jd %s", seconds, micros, log_program);
    write_line(log_fd, prefix, message);
}

void fatal(const char *format, ...) {
    static bool dying;
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);

    /* Reporting allocates, and may itself be what fails. */
    if (!dying) {
        dying = true;
        log_debug("fatal: %s", message);
        log_report(message);
    }
    _exit(1);
}
