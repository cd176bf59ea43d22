#include "ui/tui/roster.h"

#include "lib/json.h"
#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/view/question.h"
#include "ui/tui/view/view.h"

struct visit {
    struct chan *chan;
    enum roster_action action;
    char *text;
    roster_visited *visited;
};

struct roster roster;

static struct chan *watched;
static bool dialling;
static struct {
    struct visit *visit;
    struct view *view;
    int64_t id;
} question;                                /* another session's, while it is shown */
static void (*on_change)(const char *key); /* NULL while nobody looks */

struct strv *roster_find(const char *key) {
    for (size_t i = 0; i < roster.len; i++)
        if (streq(pairs_get(&roster.row[i], "key"), key))
            return &roster.row[i];
    return NULL;
}

static bool on_row(void *context, struct msg *msg) {
    bool ended = streq(msg_text(msg), "ended");
    const struct strv *news = msg_list(msg);
    const char *key = pairs_get(news, "key");
    struct strv *row = roster_find(key);
    if (row) {
        strv_free(row);
        *row = roster.row[--roster.len];
    }
    if (!ended && pairs_get(news, "state")) {
        roster.row = xreallocarray(roster.row, roster.len + 1, sizeof(*roster.row));
        roster.row[roster.len] = (struct strv){ 0 };
        strv_add_all(&roster.row[roster.len++], strv_items(news));
    }
    if (key)
        on_change(key);
    return true;
}

static void forget(void *context, const char *cause) {
    chan_free(watched);
    watched = NULL;
    while (roster.len > 0)
        strv_free(&roster.row[--roster.len]);
    xreplace(&roster.trouble, cause ? cause : "no leader is running");
}

static void on_watching(void *context, const struct reply *reply) {
    static const struct route routes[] = { { SUP_ROW, ANY_STATE, on_row }, { 0 } };
    static const struct peer peer = { "the leader", routes, forget };
    dialling = false;
    if (reply->state == SERVICE_DONE)
        watched = chan_new((int)reply->number, &peer, NULL, app.loop);
    else
        xreplace(&roster.trouble, reply->data.data);
    if (on_change == NULL)
        roster_close();
}

void roster_watch(void (*changed)(const char *key)) {
    on_change = changed;
    if (watched || dialling)
        return;
    dialling = true;
    link_request(WORDS("leader", "watch", ""), NO_BYTES, on_watching, NULL);
}

void roster_close(void) {
    on_change = NULL;
    forget(NULL, NULL);
    xreplace(&roster.trouble, NULL);
}

static void end_visit(struct visit *visit) {
    if (question.visit && visit == question.visit) {
        view_close(question.view);
        question.visit = NULL;
    }
    chan_free(visit->chan);
    free(visit->text);
    free(visit);
}

static void on_visit_failed(void *context, const char *cause) {
    struct visit *visit = context;
    if (visit->action != ROSTER_LOOK)
        xreplace(&roster.trouble, is_empty(cause) ? "that session has ended" : cause);
    if (visit->action == ROSTER_PROMPT)
        xreplace(&roster.unsent, visit->text);
    end_visit(visit);
}

static void act(const struct visit *visit) {
    AUTO_BUF struct buf json = { 0 };
    bool prompts = visit->action == ROSTER_PROMPT;
    buf_puts(&json, prompts ? "[{\"type\":\"text\",\"text\":" : "{\"version\":1,\"title\":");
    json_quote(&json, visit->text, strlen(visit->text));
    buf_puts(&json, prompts ? "}]" : "}\n");
    if (prompts)
        chan_send(visit->chan, UI_PROMPT, BUF(&json));
    else if (visit->action == ROSTER_RENAME)
        chan_send(visit->chan, UI_REQUEST, NUM(1), TEXT("file"), LIST_OF(WORDS("write", "title")),
            BUF(&json));
    else if (visit->action == ROSTER_STOP)
        chan_send(visit->chan, UI_QUIT, NUM(0));
    else if (visit->action == ROSTER_ANSWER)
        chan_send(visit->chan, UI_RECALL);
}

static void on_answered(const char *choice, const char *reason) {
    struct visit *visit = question.visit;
    question.visit = NULL;
    if (choice)
        chan_send(visit->chan, UI_ANSWER, NUM(question.id), TEXT(choice), TEXT(reason));
    chan_flush(visit->chan);
    end_visit(visit);
}

static bool on_asked(void *context, struct msg *msg) {
    struct visit *visit = context;
    if (question.visit || on_change == NULL) {
        end_visit(visit);
        return true;
    }
    question.visit = visit;
    question.id = msg->field[0].number;
    question.view = question_relay(msg, visit->text, on_answered);
    return true;
}

static bool on_done(void *visit, struct msg *msg) {
    end_visit(visit);
    return true;
}

static bool on_refused(void *visit, struct msg *msg) {
    on_visit_failed(visit, msg->field[1].bytes.data);
    return true;
}

/* A hub speaks first, and so shows that the leader has handed the connection over. */
static bool on_greeted(void *context, struct msg *msg) {
    struct visit *visit = context;
    act(visit);
    chan_flush(visit->chan);
    if (visit->visited)
        visit->visited(&msg->list[1]);
    if (on_change && visit->action == ROSTER_PROMPT)
        roster_watch(on_change);
    /* A prompt is not safe before its session has started. */
    if (visit->action == ROSTER_PROMPT ? pairs_get(&msg->list[1], "session") != NULL
                                       : visit->action != ROSTER_ANSWER)
        end_visit(visit);
    return true;
}

static void on_dialed(void *context, const struct reply *reply) {
    static const struct route routes[] = { { SUP_ROW, ANY_STATE, on_greeted },
        { SUP_ASK, ANY_STATE, on_asked }, { SUP_ASK_WITHDRAWN, ANY_STATE, on_done },
        { SUP_STATUS, ANY_STATE, on_done }, { SUP_EXIT, ANY_STATE, on_refused }, { 0 } };
    static const struct peer peer = { "the session", routes, on_visit_failed };
    struct visit *visit = context;
    if (reply->state == SERVICE_DONE)
        visit->chan = chan_new((int)reply->number, &peer, visit, app.loop);
    else
        on_visit_failed(visit, reply->data.data);
}

void roster_visit(
    const char *key, enum roster_action action, const char *text, roster_visited *visited) {
    struct visit *visit = xcalloc(1, sizeof(*visit));
    xreplace(&roster.trouble, NULL);
    *visit = (struct visit){ NULL, action, xstrdup(text), visited };
    link_request(key ? WORDS("leader", "peek", key)
                     : WORDS("leader", "dispatch", pairs_text(&app.status, "model")),
        NO_BYTES, on_dialed, visit);
}
