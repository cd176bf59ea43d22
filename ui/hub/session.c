#include "ui/hub/session.h"

#include "lib/json.h"
#include "ui/hub/hub.h"
#include "ui/hub/memo.h"
#include "ui/hub/summary.h"
#include "ui/hub/turn.h"

enum { LIVE = CHAN_FIRST_STATE, RECALLING = 2 };

/* Updates that describe a state, of which the journal has no record. */
static const char *const *const standing_updates = WORDS("available_commands_update", "_schedules");
/* Those that answer one client's request. */
static const char *const *const requested_updates = WORDS("_context", "_memory_note");

static struct memo warnings; /* from before the session was ready */
static struct memo standing, tasks;
static struct {
    int64_t id; /* 0 for none */
    struct strv choices;
    struct memo frame;
} question;
static struct {
    int64_t status;
    char *error; /* NULL before SUP_EXIT */
} outcome = { 1 };
static char *last_recalled; /* the kind of the journal's last display */

static void show_question(struct client *client) {
    if (question.id == 0 || client->question == question.id || client->phase == CLIENT_DISMISSED ||
        client->kind == CLIENT_VISITOR)
        return;
    client->question = question.id;
    if (client->kind == CLIENT_INTERFACE)
        memo_send(&question.frame, client->chan);
    else if (turn_belongs_to(client))
        chan_send(client->chan, SUP_NOTICE, NUM(NOTICE_INFO),
            TEXT("the session needs an answer: `kigi dashboard` leads to it"));
}

void session_lend_question(struct client *visitor) {
    visitor->question = question.id;
    if (question.id)
        memo_send(&question.frame, visitor->chan);
    else
        chan_send(visitor->chan, SUP_ASK_WITHDRAWN, NUM(0));
}

static void close_question(const struct client *answerer) {
    CLIENTS_EACH (client)
        if (client != answerer && client->kind != CLIENT_SINGLE && client->question == question.id)
            chan_send(client->chan, SUP_ASK_WITHDRAWN, NUM(question.id));
    question.id = 0;
    strv_free(&question.choices);
    memo_forget(&question.frame, "");
    summary_note_question(NULL, (struct bytes){ "", 0 });
}

void session_answer(struct client *client, const struct msg *answer) {
    if (answer->field[0].number != question.id || client->question != question.id ||
        !pairs_get(&question.choices, answer->field[1].bytes.data))
        return;
    chan_forward(hub.session, answer);
    close_question(client);
}

static bool on_ask(void *context, struct msg *msg) {
    question.id = msg->field[0].number;
    strv_free(&question.choices);
    strv_add_all(&question.choices, msg->field[4].words);
    memo_keep(&question.frame, "", msg);
    CLIENTS_EACH (client)
        if (client->phase == CLIENT_LIVE || hub.status.len == 0)
            show_question(client);
    summary_note_question(msg->field[2].bytes.data, msg->field[3].bytes);
    return true;
}

static bool on_withdrawn(void *context, struct msg *msg) {
    if (msg_num(msg) == question.id)
        close_question(NULL);
    return true;
}

static void go_live(struct client *client) {
    client->phase = CLIENT_LIVE;
    if (client->kind == CLIENT_INTERFACE)
        turn_announce(client->chan);
    chan_send(client->chan, SUP_STATUS, LIST(&hub.status));
    if (client->kind != CLIENT_INTERFACE)
        return;
    memo_send(&standing, client->chan);
    memo_send(&tasks, client->chan);
    turn_catch_up(client->chan, last_recalled);
    show_question(client);
}

static void bring_up_to_date(struct client *client) {
    if (client->kind == CLIENT_INTERFACE)
        chan_send(hub.session, UI_RECALL);
    else
        go_live(client);
}

void session_greet(struct client *client) {
    chan_send(client->chan, HUB_WELCOME);
    memo_send(&warnings, client->chan);
    if (hub.status.len > 0)
        bring_up_to_date(client);
    else
        show_question(client);
}

static bool on_recalling(void *context, struct msg *msg) {
    bool begins = msg_num(msg) != 0;
    chan_set_state(hub.session, begins ? RECALLING : LIVE);
    CLIENTS_EACH (client)
        if (begins && client->kind == CLIENT_INTERFACE && client->phase == CLIENT_WAITING)
            client->phase = CLIENT_RECALLING;
        else if (!begins && client->phase == CLIENT_RECALLING)
            go_live(client);
    xreplace(&last_recalled, NULL);
    return true;
}

static cJSON *parse_update(const struct msg *msg) {
    struct bytes body = msg->field[0].bytes;
    return msg->type == SUP_DISPLAY ? json_parse(body.data, body.len, NULL) : NULL;
}

static bool on_recalled(void *context, struct msg *msg) {
    AUTO_JSON cJSON *update = parse_update(msg);
    if (update)
        xreplace(&last_recalled, json_string(update, "sessionUpdate"));
    CLIENTS_EACH (client)
        if (client->phase == CLIENT_RECALLING)
            client_pass(client, msg);
    return true;
}

static bool on_status(void *context, struct msg *msg) {
    bool first = hub.status.len == 0;
    strv_free(&hub.status);
    strv_add_all(&hub.status, msg->field[0].words);
    CLIENTS_EACH (client)
        if (client->phase == CLIENT_LIVE)
            client_pass(client, msg);
        else if (first && client->phase == CLIENT_WAITING)
            bring_up_to_date(client);
    if (first && hub.attended)
        chan_send(hub.session, UI_REQUEST, NUM(1), TEXT("file"), LIST_OF(WORDS("read", "title")),
            BYTES("", 0));
    turn_advance();
    summary_publish();
    return true;
}

static bool on_notice(void *context, struct msg *msg) {
    if (hub.status.len == 0)
        memo_keep(&warnings, msg->field[1].bytes.data, msg);
    CLIENTS_EACH (client)
        if (client->kind != CLIENT_VISITOR)
            client_pass(client, msg);
    return true;
}

static bool on_reply(void *context, struct msg *msg) {
    int64_t serial = msg->field[0].number >> SERIAL_SHIFT;
    msg->field[0].number &= REQUEST_MASK;
    if (serial == 0)
        summary_note_title(msg->field[4].bytes);
    else
        client_pass(client_find(serial), msg);
    return true;
}

static bool on_outcome(void *context, struct msg *msg) {
    client_pass(
        client_awaiting(msg->type == SUP_COMMAND_DONE ? msg->field[0].bytes.data : NULL), msg);
    return true;
}

/* Clients hear of it once the supervisor has gone, and the session's lock with it. */
static bool on_exit_order(void *context, struct msg *msg) {
    outcome.status = msg_num(msg);
    xreplace(&outcome.error, msg_text(msg));
    if (outcome.status > 128 && !*outcome.error)
        xreplace(&outcome.error, "the session was stopped, with the leader or by a signal");
    return true;
}

static bool ignore(void *context, struct msg *msg) {
    return true;
}

static bool hears(const struct client *client) {
    return client->phase == CLIENT_LIVE &&
        (client->kind == CLIENT_INTERFACE || turn_belongs_to(client));
}

static bool on_event(void *context, struct msg *msg) {
    AUTO_JSON cJSON *update = parse_update(msg);
    const char *kind = json_text(update, "sessionUpdate");
    if (word_index(standing_updates, kind) >= 0)
        memo_keep(&standing, kind, msg);
    /* The hub answers that itself, or each client would. */
    if (streq(kind, "_wake")) {
        turn_note_wake(cJSON_IsTrue(json_get(update, "pending")));
        return true;
    }
    if (word_index(requested_updates, kind) >= 0)
        return on_outcome(context, msg);
    /* Before that, it is the journal, which each client is sent anew. */
    if (hub.status.len == 0) {
        summary_observe(msg, update);
        return true;
    }
    CLIENTS_EACH (client)
        if (hears(client))
            client_pass(client, msg);
    turn_observe(msg, update);
    summary_observe(msg, update);
    turn_advance();
    if (msg->type == SUP_TURN_END)
        hub_settle();
    return true;
}

static bool on_task(void *context, struct msg *msg) {
    AUTO_FREE char *id = xasprintf("%jd", (intmax_t)msg->field[0].number);
    if (streq(msg->field[1].bytes.data, "started"))
        memo_keep(&tasks, id, msg);
    else if (streq(msg->field[1].bytes.data, "ended"))
        memo_forget(&tasks, id);
    summary_note_tasks(tasks.count);
    return on_event(context, msg);
}

static void on_ended(void *context, const char *cause) {
    hub_end(outcome.status,
        outcome.error ? outcome.error
            : cause   ? cause
                      : "the session's supervisor ended unexpectedly");
}

static const struct route routes[] = {
    { SUP_RECALLING, ANY_STATE, on_recalling },
    { SUP_EXIT, ANY_STATE, on_exit_order },
    { ANY_MESSAGE, RECALLING, on_recalled },
    { SUP_UI_SETUP, LIVE, ignore },
    { SUP_STATUS, LIVE, on_status },
    { SUP_NOTICE, LIVE, on_notice },
    { SUP_ASK, LIVE, on_ask },
    { SUP_ASK_WITHDRAWN, LIVE, on_withdrawn },
    { SUP_REPLY, LIVE, on_reply },
    { SUP_COMMAND_DONE, LIVE, on_outcome },
    { SUP_ROW, LIVE, on_outcome },
    { SUP_OUTPUT, LIVE, on_outcome },
    { SUP_ASK_SECRET, LIVE, on_outcome },
    { SUP_TASK, LIVE, on_task },
    { ANY_MESSAGE, LIVE, on_event },
    { 0 },
};
const struct peer session_peer = { "the session", routes, on_ended };
