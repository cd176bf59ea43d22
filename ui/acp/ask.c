#include "ui/acp/ask.h"

#include "lib/text.h"
#include "ui/acp/build.h"
#include "ui/acp/call.h"
#include "ui/acp/server.h"
#include "ui/acp/turn.h"
#include "ui/acp/update.h"

struct question {
    int64_t number;  /* the supervisor's */
    int64_t id;      /* of the request to the client, or 0 */
    bool own_call;   /* no call of the model's stands for it */
    bool open_ended; /* it takes words of the person's own, in a form */
    cJSON *call, *options;
};

#define OWN_WORDS "_words"

static const char answer_form[] =
    "{\"type\":\"object\",\"required\":[\"answer\"],"
    "\"properties\":{\"answer\":{\"type\":\"string\",\"title\":\"Answer\"}}}";

/* A question's kind, and that of the calls that it can be about. */
static const char *const call_kinds[][2] = { { "command", "execute" }, { "edit", "edit" } };

/* What is approved is shown whole, and nothing in it can hide or reorder the rest. */
static char *visible(const char *text, size_t len) {
    struct buf out = { 0 };
    text_add_visible(&out, text, len);
    return buf_take(&out);
}

static void add_request(cJSON *content, const char *kind, struct bytes request) {
    AUTO_FREE char *shown = visible(request.data, request.len);
    char *rest = strchr(shown, '\n');
    if (streq(kind, "edit") && rest) {
        /* A difference in line ends stays one in an editor's own view of a diff. */
        const char *diff = strchr(request.data, '\n') + 1;
        AUTO_FREE char *path = xstrndup(request.data, (size_t)(diff - 1 - request.data));
        build_add_diff(content, path, diff);
    } else if (streq(kind, "plan") || streq(kind, "question")) {
        build_add_text(content, shown);
    } else {
        build_add_code(content, shown);
    }
}

/* Its title and content are the supervisor's bytes, since some clients show only one of them. */
static void describe(struct session *session, struct question *question, const char *kind,
    const char *title, struct bytes request) {
    const char *call_kind = NULL;
    for (size_t i = 0; i < NITEMS(call_kinds); i++)
        call_kind = streq(call_kinds[i][0], kind) ? call_kinds[i][1] : call_kind;
    const char *matched = call_match(session, call_kind, request.data);
    bool whole = streq(kind, "command") || streq(kind, "outside") || streq(kind, "question");
    AUTO_FREE char *subject =
        visible(request.data, whole ? request.len : strcspn(request.data, "\n"));
    AUTO_FREE char *heading = xasprintf(
        "%s%s %s", title, has_suffix(title, "?") || has_suffix(title, ".") ? "" : ":", subject);
    AUTO_FREE char *own_id = xasprintf("question-%08x", arc4random());
    question->own_call = matched == NULL;
    question->call = OBJECT("toolCallId", matched ? matched : own_id, "title", heading, "kind",
        call_kind || matched ? call_kind : "other", "status", "pending");
    build_with(question->call, "_meta", OBJECT("question", kind));
    add_request(cJSON_AddArrayToObject(question->call, "content"), kind, request);
}

static const char *option_kind(const char *kind, const char *choice) {
    if (streq(choice, "no"))
        return "reject_once";
    /* Trust is remembered, so a client that grants single calls by itself must not give it. */
    bool once = streq(kind, "question") ||
        (!streq(kind, "trust") && word_index(WORDS("once", "yes", "on", "off"), choice) >= 0);
    return once ? "allow_once" : "allow_always";
}

static void close_question(struct session *session, bool allowed) {
    AUTO_FREE struct question *question = session->question;
    bool of_command = session->command_asks && ask_is_open(session, "trust");
    session->question = NULL;
    if (question->own_call)
        update_send(session,
            OBJECT("sessionUpdate", "tool_call_update", "toolCallId",
                json_text(question->call, "toolCallId"), "status",
                allowed ? "completed" : "failed"),
            UPDATE_BOTH);
    cJSON_Delete(question->call);
    cJSON_Delete(question->options);
    if (of_command)
        turn_end_command(session);
}

/* Says why a question has only the answer no. */
static void explain_refusal(struct session *session, const char *reason, const char *heading) {
    AUTO_FREE char *text = xasprintf("%s (%.300s)", reason, heading);
    update_notice(session, NOTICE_WARNING, text);
}

static void refuse(
    struct session *session, int64_t number, const char *title, const char *request) {
    static const char reason[] = "a remote client cannot allow this";
    AUTO_FREE char *subject = visible(request, strcspn(request, "\n"));
    AUTO_FREE char *heading = xasprintf("%s %s", title, subject);
    explain_refusal(session, reason, heading);
    chan_send(session->supervisor, UI_ANSWER, NUM(number), TEXT("no"), TEXT(reason));
}

bool ask_on_question(void *context, struct msg *msg) {
    struct session *session = context;
    int64_t number = msg_num(msg);
    const char *kind = msg_text(msg), *title = msg_text(msg);
    struct bytes request = msg_bytes(msg);
    const struct strv *choices = msg_list(msg);
    ask_withdraw(session);
    /*
     * A client knows no session yet to be asked in. Trust can wait for the first prompt; of
     * anything else, the supervisor goes on to say what to do.
     */
    if (session->status.len == 0) {
        if (streq(kind, "trust") && !server.remote)
            session->trust = TRUST_UNASKED;
        chan_send(session->supervisor, UI_ANSWER, NUM(number), TEXT("no"), TEXT(""));
        return true;
    }
    if (choices->len == 2 && !streq(kind, "question")) {
        refuse(session, number, title, request.data);
        return true;
    }
    struct question *question = session->question = xcalloc(1, sizeof(*question));
    *question = (struct question){
        .number = number, .open_ended = choices->len == 2, .options = cJSON_CreateArray()
    };
    describe(session, question, kind, title, request);
    PAIRS_EACH (choice, label, choices)
        cJSON_AddItemToArray(question->options,
            OBJECT("optionId", choice, "name", label, "kind", option_kind(kind, choice)));
    if (question->own_call)
        update_send(session,
            build_with(cJSON_Duplicate(question->call, true), "sessionUpdate",
                cJSON_CreateString("tool_call")),
            UPDATE_BOTH);
    ask_repeat(session);
    return true;
}

bool ask_is_open(const struct session *session, const char *kind) {
    return session->question &&
        streq(json_string(json_get(session->question->call, "_meta"), "question"), kind);
}

void ask_decline(struct session *session) {
    if (session->question)
        chan_send(
            session->supervisor, UI_ANSWER, NUM(session->question->number), TEXT("no"), TEXT(""));
    ask_withdraw(session);
}

static void send_form(struct session *session, const struct question *question) {
    cJSON *params = OBJECT(
        "sessionId", session->id, "mode", "form", "message", json_text(question->call, "title"));
    build_with(params, "requestedSchema", json_parse(answer_form, strlen(answer_form), NULL));
    rpc_send(session->client, question->id, "elicitation/create", params);
}

static void send_options(struct session *session, const struct question *question, bool has_forms) {
    cJSON *params = OBJECT("sessionId", session->id),
          *options = cJSON_Duplicate(question->options, true);
    if (has_forms && ask_is_open(session, "question"))
        cJSON_InsertItemInArray(options, cJSON_GetArraySize(options) - 1,
            OBJECT("optionId", OWN_WORDS, "name", "Something else…", "kind", "allow_once"));
    build_with(params, "toolCall", cJSON_Duplicate(question->call, true));
    rpc_send(session->client, question->id, "session/request_permission",
        build_with(params, "options", options));
}

void ask_repeat(struct session *session) {
    static int64_t last_id;
    struct question *question = session->question;
    bool has_forms = cJSON_IsObject(
        json_get(json_get(rpc_capabilities(session->client), "elicitation"), "form"));
    if (question == NULL || question->id || !session->streaming || session->opening.id)
        return;
    if (question->open_ended && !has_forms) {
        explain_refusal(
            session, "this client takes no typed answer", json_text(question->call, "title"));
        ask_decline(session);
        return;
    }
    question->id = ++last_id;
    if (question->open_ended)
        send_form(session, question);
    else
        send_options(session, question, has_forms);
}

bool ask_awaits(const struct session *session, int64_t id) {
    return session->question && id && session->question->id == id;
}

/* Anything but one of the options is a no. */
void ask_take_response(int64_t client, int64_t id, const cJSON *result) {
    struct session *session = session_asking(client, id);
    const cJSON *outcome = json_get(result, "outcome");
    const char *choice = "no";
    if (session == NULL)
        return;
    if (ask_is_open(session, "question") && streq(json_string(outcome, "optionId"), OWN_WORDS)) {
        session->question->open_ended = true;
        session->question->id = 0;
        ask_repeat(session);
        return;
    }
    JSON_EACH (option, session->question->options)
        if (streq(json_string(outcome, "outcome"), "selected") &&
            streq(json_string(option, "optionId"), json_string(outcome, "optionId")))
            choice = json_text(option, "optionId");
    bool typed = session->question->open_ended && streq(json_string(result, "action"), "accept");
    chan_send(session->supervisor, UI_ANSWER, NUM(session->question->number), TEXT(choice),
        TEXT(typed ? json_text(json_get(result, "content"), "answer")
                   : json_text(json_get(result, "_meta"), "reason")));
    close_question(session, typed || !streq(choice, "no"));
}

/* A client that has cancelled the turn knows. */
void ask_leave_client(struct session *session) {
    struct question *question = session->question;
    if (question == NULL)
        return;
    if (question->id && session->client && !session->cancelled)
        rpc_send(session->client, 0, "$/cancel_request",
            build_with(
                cJSON_CreateObject(), "requestId", cJSON_CreateNumber((double)question->id)));
    question->id = 0;
}

void ask_withdraw(struct session *session) {
    ask_leave_client(session);
    if (session->question)
        close_question(session, false);
}

bool ask_on_withdrawn(void *context, struct msg *msg) {
    struct session *session = context;
    if (session->question && session->question->number == msg_num(msg))
        ask_withdraw(session);
    return true;
}
