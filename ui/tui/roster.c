#include "ui/tui/roster.h"

#include "lib/json.h"
#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"

struct visit {
    struct chan *chan;
    enum roster_action action;
    char *text;
    roster_visited *visited;
};

struct roster roster;

static struct chan *watched;
static bool dialling;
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
    xreplace(&roster.trouble, reply->state == SERVICE_FAILED ? reply->data.data : NULL);
    if (reply->state == SERVICE_DONE)
        watched = chan_new((int)reply->number, &peer, NULL, app.loop);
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
}

static void end_visit(struct visit *visit) {
    chan_free(visit->chan);
    free(visit->text);
    free(visit);
}

/* What was typed is kept in the prompt. */
static void on_visit_failed(void *context, const char *cause) {
    struct visit *visit = context;
    if (visit->action != ROSTER_LOOK)
        app_toast("%s", cause ? cause : "that session has ended");
    if (visit->action == ROSTER_PROMPT && *visit->text)
        prompt_restore(visit->text);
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
}

/* A hub speaks first, and so shows that the leader has handed the connection over. */
static bool on_greeted(void *context, struct msg *msg) {
    struct visit *visit = context;
    if (msg->type != SUP_ROW) {
        on_visit_failed(visit, NULL);
        return true;
    }
    act(visit);
    chan_flush(visit->chan);
    if (visit->visited)
        visit->visited(&msg->list[1]);
    if (on_change)
        roster_watch(on_change);
    end_visit(visit);
    return true;
}

static void on_dialed(void *context, const struct reply *reply) {
    static const struct route routes[] = { { ANY_MESSAGE, ANY_STATE, on_greeted }, { 0 } };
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
    *visit = (struct visit){ NULL, action, xstrdup(text), visited };
    link_request(key ? WORDS("leader", "peek", key)
                     : WORDS("leader", "dispatch", pairs_text(&app.status, "model")),
        NO_BYTES, on_dialed, visit);
}
