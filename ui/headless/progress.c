/* What a person sees on standard error while a headless run works. */
#include "ui/headless/progress.h"

#include <inttypes.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/text.h"

#define SUBJECT_LIMIT 160

static bool watched, styled;
static int64_t started_ms;
static char *workspace;
static struct strv calls; /* pairs: id, the line shown */

static void show(const char *format, ...) PRINTF(1, 2);

static void show(const char *format, ...) {
    if (!watched)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);

    AUTO_BUF struct buf line = { 0 };
    buf_puts(&line, styled ? "\033[2m" : "");
    text_add_visible(&line, text, strlen(text));
    buf_puts(&line, styled ? "\033[m\n" : "\n");
    file_write_fd(STDERR_FILENO, line.data, line.len);
}

void progress_start(void) {
    watched = isatty(STDERR_FILENO);
    styled = is_empty(getenv("NO_COLOR")) && !streq(getenv("TERM"), "dumb");
    started_ms = monotonic_ms();
}

void progress_status(const struct strv *status) {
    const char *model = pairs_text(status, "model");
    xreplace(&workspace, pairs_get(status, "cwd"));
    AUTO_FREE char *sandbox = streq(pairs_get(status, "enabled"), "false")
        ? xstrdup("off")
        : xasprintf("%s, network %s", pairs_text(status, "profile"), pairs_text(status, "network"));
    show("%s%s%ssandbox %s", *model ? "model " : "", model, *model ? ", " : "", sandbox);
}

void progress_remark(const char *text) {
    text += strspn(text, "\n");
    size_t len = strlen(text);
    while (len > 0 && strchr(" \n", text[len - 1]))
        len--;
    if (len > 0)
        show("%.*s", (int)len, text);
}

static const char *within_workspace(const char *subject) {
    if (is_empty(workspace) || !has_prefix(subject, workspace))
        return subject;
    const char *rest = subject + strlen(workspace);
    return *rest == '/' ? rest + 1 : *rest ? subject : ".";
}

void progress_call_started(const char *id, const char *tool, const char *subject) {
    subject = within_workspace(subject);
    size_t len = strcspn(subject, "\n");
    if (len > SUBJECT_LIMIT)
        len = SUBJECT_LIMIT;
    while (len > 0 && (subject[len] & 0xc0) == 0x80)
        len--;
    AUTO_FREE char *line = xasprintf("%s %.*s%s", streq(tool, "run_terminal_command") ? "$" : tool,
        (int)len, subject, subject[len] ? " ..." : "");
    show("  %s", line);
    if (watched)
        pairs_add(&calls, id, line);
}

/* Calls run side by side, so the outcome names its call unless that was the last one shown. */
void progress_call_ended(const char *id, const char *outcome) {
    const char *line = pairs_get(&calls, id);
    if (line == NULL || streq(outcome, "done"))
        return;
    if (line == calls.item[calls.len - 1])
        show("    %s", outcome);
    else
        show("    %s: %s", outcome, line);
}

void progress_receipt(const struct strv *spend, const struct strv *receipt) {
    for (const char *const *kind = WORDS("edited", "contacted", "blocked"); *kind; kind++) {
        AUTO_STRV struct strv subjects = { 0 };
        PAIRS_EACH (name, subject, receipt)
            if (streq(name, *kind))
                strv_add(&subjects, within_workspace(subject));
        if (streq(*kind, "edited") && pairs_get(receipt, "unlisted"))
            strv_adopt(&subjects, xasprintf("and %s more", pairs_text(receipt, "unlisted")));
        AUTO_FREE char *list = strv_join(&subjects, ", ");
        if (subjects.len > 0)
            show("%s: %s", *kind, list);
    }
    int64_t cached = pairs_num(spend, "cache_read_tokens", 0);
    if (pairs_num(spend, "rounds", 0) > 0)
        show("%.1f s, %" PRId64 " tokens in (%" PRId64 " cached), %" PRId64 " out",
            (double)(monotonic_ms() - started_ms) / 1000,
            pairs_num(spend, "input_tokens", 0) + cached, cached,
            pairs_num(spend, "output_tokens", 0));
}
