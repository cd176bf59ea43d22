/* Reading a prompt file or standard input without going deaf to the supervisor. */
#include "ui/headless/input.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/text.h"

#define READ_SIZE 65536
#define FOREVER (-1)
#define REMINDER_MS 2000
#define PIPE_PATIENCE_MS 10000
#define SOCKET_PATIENCE_MS 2000

struct source {
    int fd;
    const char *name;
    int patience_ms; /* for the first byte */
    bool reminded;
};

static bool becomes_readable(struct chan *supervisor, int fd, int timeout_ms) {
    int64_t deadline = monotonic_ms() + timeout_ms;
    for (int64_t left = timeout_ms; left > 0; left = deadline - monotonic_ms()) {
        struct pollfd ready[] = { { fd, POLLIN, 0 }, { chan_fd(supervisor), POLLIN, 0 } };
        if (poll(ready, NITEMS(ready), (int)left) < 0 && errno != EINTR)
            fatal("poll: %m");
        if (ready[1].revents)
            chan_wait(supervisor, 0);
        if (ready[0].revents)
            return true;
    }
    return false;
}

/* Returns false if patience ran out. */
static bool await_input(struct chan *supervisor, struct source *source) {
    for (int64_t waited = REMINDER_MS; !becomes_readable(supervisor, source->fd, REMINDER_MS);
         waited += REMINDER_MS) {
        if (source->patience_ms != FOREVER && waited >= source->patience_ms)
            return false;
        if (!source->reminded) {
            AUTO_FREE char *reminder = xasprintf("waiting for the end of %s%s", source->name,
                source->fd == STDIN_FILENO ? " (add </dev/null if it is not meant for kigi)" : "");
            log_to_stderr(reminder);
        }
        source->reminded = true;
    }
    return true;
}

static bool read_source(
    struct chan *supervisor, struct source source, struct buf *out, char **cause) {
    while (await_input(supervisor, &source)) {
        ssize_t got = read(source.fd, buf_reserve(out, READ_SIZE), READ_SIZE);
        if (got == 0)
            return true;
        if (got < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        /* nohup leaves a standard input that is open only for writing. */
        if (got < 0 && errno == EBADF)
            return true;
        if (got < 0)
            return fail(cause, "cannot read %s: %m", source.name);
        buf_commit(out, (size_t)got);
        source.patience_ms = FOREVER;
        if (out->len > (size_t)INPUT_LIMIT_MIB << 20)
            return fail(cause,
                "%s is larger than %d MiB; save it in the workspace and name the file "
                "in "
                "the prompt",
                source.name, INPUT_LIMIT_MIB);
    }
    AUTO_FREE char *warning = xasprintf("warning: nothing came on %s in %d seconds; going on "
                                        "without it (add </dev/null to skip "
                                        "this wait, or save slow input to a file first)",
        source.name, source.patience_ms / 1000);
    log_to_stderr(warning);
    return true;
}

bool input_read_file(
    struct chan *supervisor, int fd, const char *name, struct buf *out, char **cause) {
    return read_source(supervisor, (struct source){ fd, name, FOREVER }, out, cause);
}

/* libc's fstat() is a system call that takes a path, which confinement forbids. */
static bool describe(int fd, struct stat *info) {
    return syscall(SYS_fstat, fd, info) == 0;
}

bool input_read_piped(struct chan *supervisor, int already_read, struct buf *out, char **cause) {
    struct stat input = { 0 };
    struct stat other = { 0 };
    if (isatty(STDIN_FILENO) || !describe(STDIN_FILENO, &input))
        return true;
    if (describe(already_read, &other) && other.st_dev == input.st_dev &&
        other.st_ino == input.st_ino)
        return true;

    /* A pipeline may be slow to start. Someone who is watching can decide when to give up. */
    struct source source = { STDIN_FILENO, "standard input", PIPE_PATIENCE_MS };
    if (S_ISSOCK(input.st_mode))
        source.patience_ms = SOCKET_PATIENCE_MS;
    else if (isatty(STDERR_FILENO))
        source.patience_ms = FOREVER;
    return read_source(supervisor, source, out, cause);
}

/* Mixed line ends are content, as in a diff of a CRLF file, and stay. */
static void drop_carriage_returns(struct buf *text) {
    for (size_t at = 0; at < text->len; at++)
        if (text->data[at] == '\n' && (at == 0 || text->data[at - 1] != '\r'))
            return;
    size_t kept = 0;
    for (size_t at = 0; at < text->len; at++)
        if (text->data[at] != '\r' || text->data[at + 1] != '\n')
            text->data[kept++] = text->data[at];
    buf_truncate(text, kept);
}

bool input_as_text(struct buf *text, const char *name, bool tidy, char **cause) {
    if (text->len == 0)
        return true;
    buf_commit(text, 0);
    if (has_prefix(text->data, "\xff\xfe") || has_prefix(text->data, "\xfe\xff"))
        return fail(cause, "%s is UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`", name);
    if (memchr(text->data, '\0', text->len))
        return fail(cause,
            "%s is not text (it holds a NUL byte); send an image with --prompt-json, or "
            "name "
            "the file in the prompt",
            name);

    AUTO_BUF struct buf valid = { 0 };
    text_add_valid(&valid, text->data, text->len);
    if (valid.len != text->len) {
        AUTO_FREE char *warning =
            xasprintf("warning: %s is not valid UTF-8; its stray bytes are sent as U+FFFD", name);
        log_to_stderr(warning);
        buf_truncate(text, 0);
        buf_add(text, valid.data, valid.len);
    }
    if (tidy && has_prefix(text->data, TEXT_BOM))
        buf_consume(text, strlen(TEXT_BOM));
    if (tidy)
        drop_carriage_returns(text);
    return true;
}
