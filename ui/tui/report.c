#include "ui/tui/report.h"

#include <ctype.h>
#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/command.h"
#include "ui/tui/desktop.h"
#include "ui/tui/keys.h"
#include "ui/tui/session.h"
#include "ui/tui/settings.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/viewer.h"

#define BYTES_PER_TOKEN 4
#define BAR_WIDTH 20

/* Appends foreign text so that Markdown shows it as it is. */
static void add_literal(struct buf *out, const char *text) {
    for (; *text; text++)
        buf_printf(out,
            *text == '\n'                       ? "↵ "
                : ispunct((unsigned char)*text) ? "\\%c"
                                                : "%c",
            *text);
}

PRINTF(3, 4) static void add_fact(struct buf *out, const char *name, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *value = xvasprintf(format, args);
    va_end(args);
    bool is_heading = out->len == 0;
    buf_printf(out, "| %s | ", name);
    add_literal(out, value);
    buf_puts(out, is_heading ? " |\n|---|---|\n" : " |\n");
}

void report_context(const char *unused) {
    link_request(WORDS("agent", "context"), NO_BYTES, NULL, NULL);
}

static void add_share(struct buf *out, const char *name, int64_t tokens, int64_t window) {
    AUTO_FREE char *count = app_short_count(tokens);
    double share = (double)tokens / (double)MAX(window, 1);
    buf_printf(out, "| %s | %s | %.1f%% | ", name, count, share * 100);
    for (int i = 0; i < BAR_WIDTH; i++)
        buf_puts(out, i + 0.5 < share * BAR_WIDTH ? "█" : "·");
    buf_puts(out, " |\n");
}

void report_on_context(const cJSON *sizes) {
    static const char *const parts[][2] = { { "system", "System prompt and rules" },
        { "tools", "Tool definitions" }, { "messages", "Messages" }, { "reasoning", "Reasoning" },
        { "results", "Tool results" } };
    AUTO_BUF struct buf text = { 0 };
    int64_t window =
        transcript.window ? transcript.window : pairs_num(&app.status, "context_window", 0);
    double bytes = 0;
    for (size_t i = 0; i < NITEMS(parts); i++)
        bytes += (double)json_int(sizes, parts[i][0], 0);
    double used = transcript.used ? (double)transcript.used : bytes / BYTES_PER_TOKEN;
    buf_puts(&text, "| Context | Tokens | Share | |\n|---|--:|--:|---|\n");
    for (size_t i = 0; i < NITEMS(parts); i++)
        add_share(&text, parts[i][1],
            (int64_t)(used * (double)json_int(sizes, parts[i][0], 0) / MAX(bytes, 1)), window);
    add_share(&text, "Free", MAX(window - (int64_t)used, 0), window);
    buf_puts(&text,
        transcript.used ? "\nThe total is the last request's; its parts are estimates."
                        : "\nThese are estimates: nothing has been sent yet.");
    transcript_report(text.data);
}

void report_session(const char *unused) {
    const struct strv *status = &app.status;
    AUTO_BUF struct buf text = { 0 };
    add_fact(&text, "Session", "%s", *session_title() ? session_title() : "(untitled)");
    add_fact(&text, "Id", "%s%s", pairs_text(status, "session"),
        streq(pairs_get(status, "saved"), "true") ? "" : " (not being saved)");
    add_fact(&text, "Directory", "%s", pairs_text(status, "cwd"));
    add_fact(&text, "Model", "%s %s", pairs_text(status, "model"), pairs_text(status, "effort"));
    add_fact(&text, "Prompts", "%d", transcript.prompts);
    add_fact(&text, "Context", "%lld of %s tokens", (long long)transcript.used,
        pairs_text(status, "context_window"));
    if (app_is_unconfined())
        add_fact(&text, "Sandbox", "OFF (%s)", pairs_text(status, "source"));
    else
        add_fact(&text, "Sandbox", "%s (%s), tier %s", pairs_text(status, "profile"),
            pairs_text(status, "source"), pairs_text(status, "tier"));
    add_fact(&text, "Network", "%s",
        app_is_unconfined() ? "unrestricted" : pairs_text(status, "network"));
    add_fact(&text, "Permissions", "%s", command_mode_label());
    transcript_report(text.data);
}

void report_usage(const char *unused) {
    static const char *const rows[][2] = { { "turns", "Turns" }, { "rounds", "Requests" },
        { "input_tokens", "Input tokens" }, { "cache_read_tokens", "Input tokens from the cache" },
        { "output_tokens", "Output tokens" }, { "reasoning_tokens", "of which reasoning" } };
    AUTO_BUF struct buf text = { 0 };
    const struct strv *totals = turn_totals();
    add_fact(&text, "Usage", "since kigi started");
    for (size_t i = 0; i < NITEMS(rows); i++)
        add_fact(&text, rows[i][1], "%lld", (long long)pairs_num(totals, rows[i][0], 0));
    if (pairs_num(totals, "cost_ticks", 0) > 0)
        add_fact(&text, "Cost, as far as reported", "$%.4f",
            (double)pairs_num(totals, "cost_ticks", 0) / 1e10);
    if (pairs_num(totals, "estimated", 0) > 0)
        buf_puts(&text, "\nThe server did not count every request, so some figures are estimates.");
    transcript_report(text.data);
}

void report_terminal(const char *unused) {
    AUTO_BUF struct buf text = { 0 };
    AUTO_STRV struct strv names = { 0 };
    bool tmux = getenv("TMUX") != NULL;
    settings_list_themes(&names);
    AUTO_FREE char *listed = strv_join(&names, ", ");
    add_fact(&text, "Terminal", "%s, %dx%d%s%s", getenv("TERM") ? getenv("TERM") : "unknown",
        tty.width, tty.height, tmux ? ", in tmux" : "", getenv("SSH_TTY") ? ", over SSH" : "");
    add_fact(&text, "Colour", "%s", WORDS("none", "16", "256", "truecolor")[tty.depth]);
    add_fact(&text, "Themes", "%s", tty.depth >= DEPTH_256 ? listed : "the terminal's own colours");
    add_fact(&text, "Keyboard", "%s", tty.has_kitty_keys ? "kitty protocol" : "classic");
    add_fact(&text, "New line", "%sAlt+Enter or Ctrl+J", tty.has_kitty_keys ? "Shift+Enter, " : "");
    add_fact(&text, "Clipboard", "OSC 52%s, and wl-copy, xclip or xsel if present",
        tmux ? ", tmux's buffer" : "");
    add_fact(&text, "Notifications", "%s", desktop_notification_method());
    buf_putc(&text, '\n');
    if (tty.depth != DEPTH_TRUE && is_empty(getenv("NO_COLOR")))
        buf_puts(&text,
            "- If the terminal has truecolor, `export COLORTERM=truecolor` for every "
            "theme.\n");
    if (tmux)
        buf_puts(&text,
            "- For copying, Shift+Enter, notifications and truecolor, put these in "
            "`~/.tmux.conf`:\n  ```sh\n"
            "  set -g set-clipboard on\n  set -g extended-keys on\n  set -g focus-events "
            "on\n  set -as terminal-features ',*:RGB:extkeys'\n  ```\n");
    else
        buf_puts(&text,
            "- If copying does nothing, let programs use the clipboard (OSC 52) in the "
            "terminal's settings.\n");
    transcript_report(text.data);
}

void report_help(const char *unused) {
    AUTO_BUF struct buf text = { 0 };
    keys_describe(&text);
    command_describe(&text);
    viewer_open_markdown("Keys and commands", text.data);
}

void report_copy(const char *number) {
    long wanted = *number ? strtol(number, NULL, 10) : 1;
    for (int i = transcript.len - 1; i >= 0; i--) {
        const struct entry *entry = transcript.entry[i];
        if (entry->kind == ENTRY_ANSWER && entry->text.len > 0 && --wanted == 0) {
            desktop_copy(entry->text.data);
            return;
        }
    }
    app_toast("There is no such answer");
}

static void on_exported(void *context, const struct reply *reply) {
    AUTO_FREE char *path = context;
    if (reply->state == SERVICE_DONE)
        transcript_notice(NOTICE_INFO, "the conversation is in %s", path);
    else
        transcript_notice(NOTICE_ERROR, "cannot export to %s: %s", path, reply->data.data);
}

void report_export(const char *path) {
    AUTO_BUF struct buf text = { 0 };
    buf_printf(&text, "# %s\n\n", *session_title() ? session_title() : "kigi");
    transcript_to_markdown(&text);
    if (*path)
        link_request(WORDS("job", "write", "file_path", path, "content", text.data), NO_BYTES,
            on_exported, xstrdup(path));
    else
        desktop_copy(text.data);
}
