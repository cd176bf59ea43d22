#include "supervisor/includes.h"

struct question {
    ui_answered *answered;
    void *context;
    struct buf request;
    struct strv heading, choices; /* the former is its kind and title */
    int64_t id;                   /* 0 until it is shown */
    TAILQ_ENTRY(question) link;
};

struct child ui;
enum front_end ui_kind = FRONT_NONE;
static TAILQ_HEAD(, question) questions = TAILQ_HEAD_INITIALIZER(questions);

static void show_next_question(void) {
    static int64_t last_id;
    struct question *next = TAILQ_FIRST(&questions);
    if (next == NULL || next->id)
        return;
    next->id = ++last_id;
    chan_send(ui.chan, SUP_ASK, NUM(next->id), TEXT(next->heading.item[0]),
        TEXT(next->heading.item[1]), BUF(&next->request), LIST(&next->choices));
}

static void drop_question(struct question *question) {
    TAILQ_REMOVE(&questions, question, link);
    strv_free(&question->heading);
    buf_free(&question->request);
    strv_free(&question->choices);
    free(question);
}

/* Whether a yes would outlast its call, or reach beyond the sandbox or the launch's plan mode. */
static bool loosens(const char *kind, const char *choice) {
    if (matches("@(command|edit|read|hook|mcp)", kind))
        return !streq(choice, "once");
    if (streq(kind, "plan"))
        return launch_flag("plan") != NULL;
    return !streq(kind, "question") && !streq(kind, "mode");
}

void ui_ask(const char *kind, const char *title, struct bytes request, const char *const *choices,
    ui_answered *answered, void *context) {
    if (!ui_can_ask()) {
        answered(context, "no", "");
        return;
    }
    struct question *question = NEW(struct question, answered, context);
    PAIRS_ADD(&question->heading, kind, title);
    buf_add(&question->request, request.data, request.len);
    for (; *choices; choices += 2)
        if (ui_kind != FRONT_REMOTE || !loosens(kind, *choices))
            pairs_add(&question->choices, choices[0], choices[1]);
    pairs_add(&question->choices, "no", "No");
    TAILQ_INSERT_TAIL(&questions, question, link);
    show_next_question();
}

void ui_withdraw(const void *context) {
    struct question *question = NULL, *next = NULL;
    TAILQ_FOREACH_SAFE (question, &questions, link, next)
        if (question->context == context) {
            chan_send(question->id ? ui.chan : NULL, SUP_ASK_WITHDRAWN, NUM(question->id));
            drop_question(question);
        }
    show_next_question();
}

static bool on_answer(void *context, struct msg *msg) {
    struct question *question = TAILQ_FIRST(&questions);
    int64_t id = msg_num(msg);
    const char *choice = msg_text(msg);
    /* An answer may cross with its question's withdrawal. */
    if (question == NULL || question->id != id)
        return true;
    if (!pairs_get(&question->choices, choice))
        return false;
    struct question asked = *question;
    drop_question(question);
    asked.answered(asked.context, choice, msg_text(msg));
    show_next_question();
    return true;
}

static void on_confirmed(void *outcome, const char *choice, const char *reason) {
    ((bool *)outcome)[0] = true;
    ((bool *)outcome)[1] = streq(choice, "yes");
}

bool ui_confirm(const char *kind, const char *title, const char *request, const char *yes) {
    bool outcome[2] = { false, false };
    ui_ask(kind, title, bytes_of(request), WORDS("yes", yes), on_confirmed, outcome);
    session_wait(&outcome[0]);
    return outcome[1];
}

static void on_recall(void *context, struct msg *msg) {
    chan_send(ui.chan, SUP_RECALLING, NUM(true));
    journal_read(ARCHIVE_STORY);
    chan_send(ui.chan, SUP_RECALLING, NUM(false));
}

static void on_quit(void *context, struct msg *msg) {
    session_quit(msg_num(msg) != 0);
}

static void on_ended(void *context, const char *cause) {
    child_stop(&ui, false);
    service_restore_terminal();
    fatal("%s", either(cause, "the front end ended unexpectedly"));
}

static void on_hung_up(void *context, const char *cause) {
    session_quit(1);
}

/* Only a front end with a person behind it may answer or give commands. */
static const struct route attended_routes[] = {
    { ANY_MESSAGE, UI_ATTACHED, attach_on_message },
    { UI_DRAWN, UI_BLANK, .next = UI_STARTING },
    { UI_RECALL, UI_IDLE | UI_BUSY, .take = on_recall },
    { UI_ANSWER, ANY_STATE, on_answer },
    { UI_SECRET, ANY_STATE, .take = login_on_secret },
    { UI_REQUEST, UI_IDLE | UI_BUSY | UI_SETTING_UP, service_on_request },
    { UI_COMMAND, UI_IDLE | UI_BUSY, command_on_message },
    { UI_PROMPT, UI_IDLE, .take = agent_on_prompt },
    { UI_CANCEL, UI_IDLE | UI_BUSY, .take = agent_cancel },
    { UI_QUIT, ANY_STATE, .take = on_quit },
    { 0 },
};
static const struct route remote_routes[] = { { UI_ANSWER, ANY_STATE, on_answer },
    { UI_COMMAND, UI_IDLE | UI_BUSY, command_on_message },
    { UI_PROMPT, UI_IDLE, .take = agent_on_prompt },
    { UI_CANCEL, UI_IDLE | UI_BUSY, .take = agent_cancel }, { UI_QUIT, ANY_STATE, .take = on_quit },
    { 0 } };
static const struct route headless_routes[] = { { ANY_MESSAGE, UI_ATTACHED, attach_on_message },
    { UI_RECALL, UI_IDLE | UI_BUSY, .take = on_recall },
    { UI_PROMPT, UI_IDLE, .take = agent_on_prompt },
    { UI_CANCEL, UI_IDLE | UI_BUSY, .take = agent_cancel }, { UI_QUIT, ANY_STATE, .take = on_quit },
    { 0 } };
static const struct peer peers[] = {
    [FRONT_TUI] = { "kigi-tui", attended_routes, on_ended },
    [FRONT_HEADLESS] = { "kigi-headless", headless_routes, on_ended },
    [FRONT_CTL] = { "kigi-ctl", attended_routes, on_ended },
    [FRONT_ATTENDED] = { "the front end", attended_routes, on_hung_up },
    [FRONT_UNATTENDED] = { "the front end", headless_routes, on_hung_up },
    [FRONT_REMOTE] = { "the front end", remote_routes, on_hung_up },
};

void ui_start(enum front_end which, int fd) {
    const struct peer *peer = &peers[ui_kind = which];
    if (which < FRONT_ATTENDED)
        ui = child_run(peer->name, peer, NULL, true);
    else
        ui.chan = chan_new(fd, peer, NULL, launch_loop());
}

void ui_setup(const char *command, int fd) {
    struct strv *setup = PAIRS("command", command);
    PAIRS_EACH (name, value, &launch.flags)
        pairs_set(setup, name, value);
    pairs_add_each(setup, "operand", &launch.operands);
    chan_send(ui.chan, SUP_UI_SETUP, LIST(setup), FD(fd));
}

bool ui_can_ask(void) {
    return ui.chan && ui_kind != FRONT_HEADLESS && ui_kind != FRONT_UNATTENDED;
}

void ui_tell(enum notice_level level, const char *text) {
    log_debug("notice: %s", text);
    if (ui.chan)
        chan_send(ui.chan, SUP_NOTICE, NUM(level), TEXT(text));
    else
        log_to_stderr(text);
}

void ui_tell_once(const char *warning) {
    static struct strv told;
    if (!strv_has(&told, warning))
        ui_tell(NOTICE_WARNING, warning);
    strv_add_once(&told, warning);
}

int ui_stop(int status, const char *error) {
    if (ui.chan == NULL && error)
        log_to_stderr(error);
    chan_send(ui.chan, SUP_EXIT, NUM(status), TEXT(error));
    chan_flush(ui.chan);
    /* A report that could not be written is no success. */
    return ui.pid && child_stop(&ui, true) != 0 && status == 0 ? 1 : status;
}
