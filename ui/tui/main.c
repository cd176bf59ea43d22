/* kigi-tui: the interface. It has the terminal and its socket, and asks for everything else. */
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "ui/tui/agents.h"
#include "ui/tui/app.h"
#include "ui/tui/command.h"
#include "ui/tui/desktop.h"
#include "ui/tui/frame.h"
#include "ui/tui/history.h"
#include "ui/tui/keys.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/session.h"
#include "ui/tui/settings.h"
#include "ui/tui/tasks.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/dashboard.h"
#include "ui/tui/view/question.h"
#include "ui/tui/welcome.h"

/* How long half of a key's sequence waits for the rest. A lone Esc takes this long too. */
#define SEQUENCE_MS 25

static bool has_terminal, hung_up;
static bool awaited; /* the session starts after the first frame */

static void tell_drawn(void) {
    chan_send(awaited ? supervisor : NULL, UI_DRAWN);
    awaited = false;
}

static bool on_setup(void *context, struct msg *msg) {
    strv_add_all(&app.flags, strv_items(msg_list(msg)));
    if (!has_terminal)
        session_quit(NULL);
    return true;
}

static bool on_settings(void *context, struct msg *msg) {
    settings_load(msg_list(msg));
    dashboard_configure(&msg->list[0]);
    app.setting_up = msg_num(msg) != 0;
    bool dashboard = streq(pairs_get(&app.flags, "command"), "dashboard");
    awaited = !app.setting_up && !dashboard && !pairs_get(&app.flags, "leader");
    if (!has_terminal) {
        tell_drawn();
        return true;
    }
    frame_open();
    if (dashboard) {
        app.setting_up = true;
        link_release();
        dashboard_open(NULL);
    } else if (app.setting_up) {
        link_release();
        welcome_begin_setup();
    } else {
        history_load();
        session_load();
    }
    return true;
}

static bool on_status(void *context, struct msg *msg) {
    const struct strv *status = msg_list(msg);
    const char *first_prompt = pairs_get(&app.flags, "operand");
    bool first = app.status.len == 0;
    if (!first && !streq(pairs_get(status, "model"), pairs_get(&app.status, "model")))
        transcript.window = 0;
    strv_free(&app.status);
    strv_add_all(&app.status, strv_items(status));
    if (transcript.replaying)
        transcript_settle();
    transcript.replaying = false;
    if (!first || !has_terminal)
        return true;
    if (!turn_is_running())
        transcript_settle();
    transcript_restyle();
    if (pairs_get(&app.flags, "fork-session"))
        transcript_notice(NOTICE_INFO, "This is a fork; /resume leads back to the original.");
    link_release();
    /* The space is the last kigi's, which kept the prompt from being taken for a subcommand. */
    if (first_prompt && first_prompt[0] == ' ' && first_prompt[1] != '/')
        first_prompt++;
    if (!is_empty(first_prompt) && !prompt_dispatch(first_prompt))
        prompt_restore(first_prompt);
    turn_advance();
    session_list();
    desktop_notify("session_ready", "The session is ready");
    app.urgent = true;
    return true;
}

static bool on_notice(void *context, struct msg *msg) {
    int64_t level = msg_num(msg);
    transcript_notice(level == NOTICE_INFO || level == NOTICE_WARNING ? level : NOTICE_ERROR, "%s",
        msg_text(msg));
    return true;
}

static bool on_exit_asked(void *context, struct msg *msg) {
    msg_num(msg);
    const char *error = msg_text(msg);
    bool printed = tty.open && app.minimal;
    if (has_terminal)
        frame_close();
    /* A launch that fails has had no chance to show its warnings. */
    for (int i = 0; i < transcript.len && *error && app.status.len == 0 && !printed; i++)
        if (transcript.entry[i]->kind == ENTRY_NOTICE)
            log_to_stderr(buf_text(&transcript.entry[i]->text));
    if (*error || !has_terminal)
        log_to_stderr(*error ? error
                             : "the interface needs a terminal; for one task without it, "
                               "use kigi -p PROMPT");
    if (transcript.prompts > 0 && !session_is_switching() &&
        streq(pairs_get(&app.status, "saved"), "true"))
        dprintf(STDOUT_FILENO, "%sTo go on with this session: kigi%s -r %s\n", printed ? "\n" : "",
            pairs_get(&app.flags, "leader") ? " --leader" : "", pairs_text(&app.status, "session"));
    _exit(!has_terminal);
}

static void on_supervisor_gone(void *context, const char *cause) {
    /* The shell may have taken the terminal back already. */
    signal(SIGTTOU, SIG_IGN);
    if (has_terminal)
        frame_close();
    log_to_stderr(cause ? cause : "the supervisor ended unexpectedly");
    _exit(1);
}

static const struct route routes[] = {
    { SUP_UI_SETUP, ANY_STATE, on_setup },
    { SUP_SETTINGS, ANY_STATE, on_settings },
    { SUP_STATUS, ANY_STATE, on_status },
    { SUP_NOTICE, ANY_STATE, on_notice },
    { SUP_DISPLAY, ANY_STATE, transcript_on_display },
    { SUP_RETRY, ANY_STATE, transcript_on_retry },
    { SUP_CALL_STARTED, ANY_STATE, transcript_on_call_started },
    { SUP_CALL_OUTPUT, ANY_STATE, transcript_on_call_output },
    { SUP_CALL_ENDED, ANY_STATE, transcript_on_call_ended },
    { SUP_TASK, ANY_STATE, tasks_on_message },
    { SUP_ASK, ANY_STATE, question_on_ask },
    { SUP_ASK_WITHDRAWN, ANY_STATE, question_on_withdrawn },
    { SUP_ASK_SECRET, ANY_STATE, question_on_secret },
    { SUP_TURN_END, ANY_STATE, turn_on_end },
    { SUP_RECALL, ANY_STATE, turn_on_recall },
    { SUP_ROW, ANY_STATE, command_on_row },
    { SUP_COMMAND_DONE, ANY_STATE, command_on_done },
    { SUP_REPLY, ANY_STATE, link_on_reply },
    { SUP_DIALED, ANY_STATE, link_on_reply },
    { HUB_TURN, ANY_STATE, turn_on_begun },
    { SUP_EXIT, ANY_STATE, on_exit_asked },
    { 0 },
};
static const struct peer peer = { "the supervisor", routes, on_supervisor_gone };

static void on_input(evutil_socket_t fd, short what, void *context) {
    static struct event *settling;
    char data[16384];
    ssize_t got = app.lent ? 0 : read(fd, data, sizeof(data));
    if (app.lent || (got < 0 && (errno == EINTR || errno == EAGAIN)))
        return;
    if ((hung_up = got <= 0) && pairs_get(&app.flags, "leader") && !app.setting_up)
        dashboard_detach(NULL);
    else if (hung_up)
        session_quit(NULL);
    else if (key_feed(data, (size_t)got))
        app_after(&settling, SEQUENCE_MS, key_settle);
    else if (settling)
        evtimer_del(settling);
    explicit_bzero(data, (size_t)MAX(got, 0));
}

static void on_resize(evutil_socket_t number, short what, void *context) {
    tty_resize();
    app.urgent = true;
}

/* Draws after whatever woke it: at once for a key, and otherwise at the frame rate. */
static _Noreturn void run(void) {
    struct event *input = event_new(app.loop, STDIN_FILENO, EV_READ | EV_PERSIST, on_input, NULL),
                 *pause = NULL;
    for (int64_t next_frame = 0;;) {
        if (tty.open && !hung_up)
            event_add(input, NULL);
        else
            event_del(input);
        if (event_base_loop(
                app.loop, EVLOOP_ONCE | (app.urgent && tty.open ? EVLOOP_NONBLOCK : 0)) < 0)
            fatal("the event loop failed");
        int64_t now = monotonic_ms();
        if (!tty.open)
            continue;
        if (!app.urgent && now < next_frame) {
            app_after(&pause, (int)(next_frame - now) + 1, NULL);
            continue;
        }
        app.urgent = false;
        frame_draw();
        tell_drawn();
        /* A slow frame is followed by as long a rest, so that the stream is never starved. */
        next_frame = monotonic_ms() +
            MAX(1000 / setting_number("pager.animation.fps"), monotonic_ms() - now);
    }
}

int main(void) {
    const char *terminal = is_empty(getenv("TERM")) ? "xterm" : getenv("TERM");
    /* No fatal signal for the parent's death: the terminal must be restored first. */
    role_start("kigi-tui", SIGCONT);
    for (const int *number = (const int[]){ SIGINT, SIGTERM, SIGHUP, 0 }; *number; number++)
        signal(*number, SIG_IGN);
    if ((has_terminal = tty_prepare(terminal)))
        key_prepare(terminal, keys_dispatch);
    tzset();
    if ((app.loop = event_base_new()) == NULL)
        fatal("cannot start an event loop");
    event_add(evsignal_new(app.loop, SIGWINCH, on_resize, NULL), NULL);
    confine(&(struct confinement){ .terminal = true });

    supervisor = chan_new(ROLE_FD, &peer, NULL, app.loop);
    transcript_add(ENTRY_WELCOME)->state = STATE_RUNNING;
    run();
}
