#include "ui/ctl/login.h"

#include <errno.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "lib/text.h"

#define SECRET_LIMIT 16384

/* Returns false if the supervisor spoke first, as it does after an interrupt. */
static bool read_line(const struct chan *supervisor, struct buf *line) {
    while (line->len <= SECRET_LIMIT) {
        struct pollfd ready[] = { { chan_fd(supervisor), POLLIN, 0 }, { STDIN_FILENO, POLLIN, 0 } };
        if (poll(ready, NITEMS(ready), -1) < 0)
            continue;
        if (ready[0].revents)
            return false;
        char *byte = buf_reserve(line, 1);
        ssize_t got = read(STDIN_FILENO, byte, 1);
        if (got < 0 && errno == EAGAIN)
            continue;
        if (got <= 0 || *byte == '\n')
            break;
        buf_commit(line, 1);
    }
    buf_commit(line, 0);
    return true;
}

void login_ask_secret(struct chan *supervisor, const char *prompt) {
    struct termios saved;
    bool terminal = tcgetattr(STDIN_FILENO, &saved) == 0;
    if (terminal) {
        struct termios quiet = saved;
        quiet.c_lflag &= ~(tcflag_t)(ECHO | ECHONL);
        if (tcsetattr(STDIN_FILENO, TCSANOW, &quiet) < 0)
            fatal("cannot switch off the terminal's echo: %m");
        AUTO_BUF struct buf visible = { 0 };
        text_add_visible(&visible, prompt, strlen(prompt));
        buf_puts(&visible, " (not shown): ");
        file_write_fd(STDERR_FILENO, visible.data, visible.len);
    }
    AUTO_BUF struct buf line = { 0 };
    bool answered = read_line(supervisor, &line);
    if (terminal) {
        /* Flushing keeps the rest of a paste from reaching the shell. */
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
        file_write_fd(STDERR_FILENO, "\n", 1);
    }
    if (line.len > SECRET_LIMIT || strlen(buf_text(&line)) != line.len)
        fatal("that is not a key: it is binary, or over %d KiB", SECRET_LIMIT / 1024);
    const char *key = buf_text(&line);
    if (answered)
        chan_send(
            supervisor, UI_SECRET, TEXT(key + (has_prefix(key, TEXT_BOM) ? strlen(TEXT_BOM) : 0)));
}
