/* Standard output of a subcommand. */
#include "ui/ctl/print.h"

#include <errno.h>
#include <locale.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/file.h"
#include "lib/log.h"
#include "lib/text.h"

static const char *const style_codes[] = {
    [STYLE_HEADING] = "1",
    [STYLE_FAINT] = "2",
    [STYLE_GOOD] = "32",
    [STYLE_BAD] = "31",
};

static bool terminal, styled;
static struct winsize window;

void print_start(void) {
    setlocale(LC_CTYPE, "C.UTF-8");
    terminal = isatty(STDOUT_FILENO);
    styled = terminal && is_empty(getenv("NO_COLOR")) && !streq(getenv("TERM"), "dumb");
    if (terminal)
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
}

size_t print_columns(void) {
    return window.ws_col;
}

void print_add(struct buf *out, enum style style, const char *text) {
    const char *code = styled ? style_codes[style] : NULL;
    if (code)
        buf_printf(out, "\033[%sm", code);
    text_add_visible(out, text, strlen(text));
    if (code)
        buf_puts(out, "\033[m");
}

size_t print_width(const char *text, size_t len) {
    size_t width = 0;
    for (size_t at = 0; at < len;) {
        uint32_t codepoint = 0;
        bool plain = text[at] >= ' ' && text[at] <= '~';
        size_t size = plain ? 1 : text_decode(text + at, len - at, &codepoint);
        int columns = plain ? 1 : wcwidth((wchar_t)codepoint);
        width += columns < 0 ? 1 : (size_t)columns;
        at += size ? size : 1;
    }
    return width;
}

void print_flush(struct buf *out) {
    if (!file_write_fd(STDOUT_FILENO, out->data, out->len)) {
        /* A reader such as head(1) has had all that it wanted. */
        if (errno == EPIPE)
            exit(0);
        AUTO_FREE char *error = xasprintf("cannot write to standard output: %m");
        log_to_stderr(error);
        exit(1);
    }
    buf_free(out);
}

void print_raw(const char *data, size_t len) {
    struct buf out = { 0 };
    if (terminal)
        text_add_visible(&out, data, len);
    else
        buf_add(&out, data, len);
    print_flush(&out);
}
