#include "ui/tui/desktop.h"

#include "ui/tui/app.h"
#include "ui/tui/chip.h"
#include "ui/tui/session.h"
#include "ui/tui/settings.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/question.h"

#define NOTIFICATIONS "ui.notifications."
#define OSC52_LIMIT (700U << 10)

/* By a piece of TERM_PROGRAM or TERM. Any other terminal gets the bell. */
static const struct terminal {
    const char *name, *method;
    bool shows_progress;
} terminals[] = {
    { "ghostty", "osc777", true },
    { "kitty", "osc99" },
    { "iTerm", "osc9", true },
    { "WezTerm", "osc9", true },
    { "Warp", "osc9" },
    { "foot", "osc777" },
    { "", "bel" },
};

static int64_t unfocused_since;
static char *shown_title;
static bool shown_progress;

static const struct terminal *find_terminal(void) {
    /* tmux passes on nothing but the bell. */
    const char *program = getenv("TERM_PROGRAM"),
               *name = getenv("TMUX") ? ""
        : program                     ? program
                                      : getenv("TERM");
    const struct terminal *terminal = terminals;
    while (!strstr(name ? name : "", terminal->name))
        terminal++;
    return terminal;
}

static void on_copied(void *context, const struct reply *reply) {
    bool sent = context != NULL;
    app_toast(reply->state == SERVICE_DONE ? "Copied"
            : sent ? "Copied through the terminal; if nothing came, see /terminal-setup"
                   : "That is too much to copy without wl-copy or xclip; use /export");
}

void desktop_copy(const char *text) {
    AUTO_BUF struct buf encoded = { 0 };
    bool fits = strlen(text) <= OSC52_LIMIT;
    if (*text == '\0') {
        app_toast("There is nothing to copy");
        return;
    }
    if (fits) {
        chip_base64(&encoded, bytes_of(text));
        tty_command("52;c;", encoded.data);
    }
    link_request(WORDS("program", "copy"), bytes_of(text), on_copied, fits ? &tty : NULL);
}

const char *desktop_notification_method(void) {
    if (!setting_is(NOTIFICATIONS "method", "auto"))
        return setting_text(NOTIFICATIONS "method");
    return getenv("VTE_VERSION") && !getenv("TMUX") ? "osc777" : find_terminal()->method;
}

void desktop_notify(const char *event, const char *text) {
    const char *method = desktop_notification_method();
    bool away = unfocused_since &&
        monotonic_ms() - unfocused_since >=
            setting_number(NOTIFICATIONS "idle_threshold_secs") * 1000L;
    AUTO_FREE char *message = xasprintf("%.200s", text);
    if (!strstr(setting_text(NOTIFICATIONS "events"), event) ||
        setting_is(NOTIFICATIONS "condition", "never") ||
        (!away && setting_is(NOTIFICATIONS "condition", "unfocused")))
        return;
    if (streq(method, "bel"))
        tty_send("\a");
    else if (!streq(method, "none"))
        tty_command(streq(method, "osc9") ? "9;kigi: "
                : streq(method, "osc99")  ? "99;;kigi: "
                                          : "777;notify;kigi;",
            message);
}

void desktop_note_focus(bool focused) {
    unfocused_since = focused ? 0 : monotonic_ms();
    if (focused)
        settings_ask_background();
}

static void show_progress(bool working) {
    if (working != shown_progress && find_terminal()->shows_progress &&
        setting_flag(NOTIFICATIONS "progress_bar"))
        tty_command("9;4;", working ? "3" : "0");
    shown_progress = working;
}

/* "" if it has nothing to say now, or is unknown. The caller frees it. */
static char *title_item(const char *item) {
    bool working = turn_is_running() && !question_is_open();
    if (streq(item, "turn-timer") && working)
        return turn_elapsed();
    return xstrdup(streq(item, "action-required") && question_is_open() ? "Needs an answer"
            : streq(item, "activity") && working                        ? "Working"
            : streq(item, "spinner") && working                         ? turn_spinner()
            : streq(item, "session-name")                               ? session_title()
            : streq(item, "cwd")   ? basename(pairs_text(&app.status, "cwd"))
            : streq(item, "model") ? pairs_text(&app.status, "model")
            : streq(item, "kigi")  ? "kigi"
                                   : "");
}

/* No choice of items leaves out that the sandbox is off. */
static char *compose_title(void) {
    AUTO_STRV struct strv items = { 0 };
    struct buf title = { 0 };
    buf_puts(&title, app_is_unconfined() ? "SANDBOX OFF" : "");
    strv_split(&items, setting_text(NOTIFICATIONS "title.items"), " ");
    STRV_EACH (item, &items) {
        AUTO_FREE char *text = title_item(item);
        buf_printf(&title, "%s%s", title.len && *text ? " · " : "", text);
    }
    return buf_take(&title);
}

void desktop_update(void) {
    AUTO_FREE char *title = compose_title();
    if (!streq(title, shown_title) && setting_flag(NOTIFICATIONS "title.enabled"))
        tty_command("2;", title);
    xreplace(&shown_title, title);
    show_progress(turn_is_running() && !question_is_open());
}

void desktop_clear(void) {
    show_progress(false);
    xreplace(&shown_title, NULL);
}

bool desktop_lend(void) {
    if (app.lent || (app.status.len == 0 && !app.setting_up))
        return false;
    desktop_clear();
    tty_close();
    return app.lent = true;
}

void desktop_take_back(void) {
    app.lent = false;
    tty_open(app.minimal);
}

static void on_continued(void *context, const struct reply *reply) {
    desktop_take_back();
}

bool desktop_suspend(void) {
    if (desktop_lend())
        link_request(WORDS("suspend"), NO_BYTES, on_continued, NULL);
    return true;
}
