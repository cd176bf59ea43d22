#include "ui/acp/turn.h"

#include "ui/acp/ask.h"
#include "ui/acp/build.h"
#include "ui/acp/call.h"
#include "ui/acp/command.h"
#include "ui/acp/update.h"

/* Any other stop is an error. */
static const char *const stop_reasons[][2] = {
    { "EndTurn", "end_turn" },
    { "MaxTokens", "max_tokens" },
    { "MaxTurns", "max_turn_requests" },
    { "GoalBudget", "max_turn_requests" },
    { "Refusal", "refusal" },
    { "Cancelled", "cancelled" },
};

static void on_trust_reviewed(
    struct session *session, struct request *none, bool read, const char *reply) {
    if (!read)
        update_notice(session, NOTICE_WARNING, reply);
    session->command_asks = ask_is_open(session, "trust");
    if (session->command_asks && session->cancelled)
        ask_decline(session);
    else if (!session->command_asks)
        turn_end_command(session);
}

void turn_start_next(struct session *session) {
    bool prompted = session->queued.len > 0;
    if (session->running || session->quitting || session->opening.id || session->errand.id ||
        session->trust == TRUST_BEING_ASKED ||
        !(prompted || (session->wakes && !session->prompt.id)))
        return;
    session->cancelled = false;
    if (prompted && session->trust == TRUST_UNASKED) {
        session->trust = TRUST_BEING_ASKED;
        session_command(session, "hooks-trust", WORDS(NULL), NULL, on_trust_reviewed);
        return;
    }
    /* A prompt takes the agent's news along, and an empty one starts a turn for the news alone. */
    session->running = true;
    session->wakes = false;
    chan_send(session->supervisor, UI_PROMPT, BUF(&session->queued));
    buf_free(&session->queued);
}

void turn_take_wake(struct session *session, cJSON *update) {
    session->wakes = cJSON_IsTrue(json_get(update, "pending"));
    turn_start_next(session);
}

static void tell_outcome(struct session *session, struct request *request, cJSON *meta) {
    AUTO_JSON cJSON *result = OBJECT("stopReason", session->stop);
    if (meta)
        build_with(result, "_meta", meta);
    if (streq(session->stop, "error"))
        rpc_fail(request, RPC_INTERNAL_ERROR, "%s", session->error);
    else
        rpc_reply(request, cJSON_Duplicate(result, true));
}

static cJSON *spend_and_receipt(const struct strv *spend, const struct strv *receipt) {
    cJSON *meta = cJSON_CreateObject(), *usage = cJSON_AddObjectToObject(meta, "usage");
    PAIRS_EACH (name, value, spend)
        if (has_suffix(name, "_tokens"))
            cJSON_AddNumberToObject(usage, name, (double)strtoll(value, NULL, 10));
    PAIRS_EACH (kind, what, receipt)
        cJSON_AddItemToArray(
            json_get(meta, kind) ? json_get(meta, kind) : cJSON_AddArrayToObject(meta, kind),
            cJSON_CreateString(what));
    return meta;
}

bool turn_on_end(void *context, struct msg *msg) {
    struct session *session = context;
    const char *stop = msg_text(msg), *error = msg_text(msg), *reason = "error";
    const struct strv *spend = msg_list(msg), *receipt = msg_list(msg);
    for (size_t i = 0; i < NITEMS(stop_reasons); i++)
        reason = streq(stop_reasons[i][0], stop) ? stop_reasons[i][1] : reason;
    xreplace(&session->stop, session->cancelled ? "cancelled" : reason);
    xreplace(&session->error, error);
    session->running = false;
    call_drop_all(session);
    if (session->prompt.id && (!session->queued.len || session->quitting))
        tell_outcome(session, &session->prompt, spend_and_receipt(spend, receipt));
    else if (*error)
        update_notice(session, NOTICE_ERROR, error);
    turn_start_next(session);
    return true;
}

void turn_cancel(struct session *session, struct request *request, const cJSON *params) {
    session->cancelled = true;
    buf_free(&session->queued);
    chan_send(session->supervisor, UI_CANCEL);
    /* The supervisor withdraws only a turn's questions. */
    if (session->command_asks || session->errand.id)
        ask_decline(session);
    if (!session->running && session->trust != TRUST_BEING_ASKED)
        turn_end_command(session);
    rpc_reply(request, NULL);
}

void turn_end_command(struct session *session) {
    session->command_asks = false;
    session->trust = session->trust == TRUST_BEING_ASKED ? TRUST_SETTLED : session->trust;
    if (!session->running && !session->queued.len)
        rpc_reply(
            &session->prompt, OBJECT("stopReason", session->cancelled ? "cancelled" : "end_turn"));
    turn_start_next(session);
}

/* An empty prompt is how a client that has reconnected waits for the turn, or learns its end. */
static void await_turn(struct session *session, struct request *request) {
    if (session->running)
        session->prompt = rpc_defer(request);
    else if (session->stop)
        tell_outcome(session, request, NULL);
    else
        rpc_fail(request, RPC_INVALID_PARAMS, "the prompt is empty");
}

static bool are_blocks(const cJSON *blocks) {
    JSON_EACH (block, blocks)
        if (word_index(
                WORDS("text", "image", "resource", "resource_link"), json_text(block, "type")) < 0)
            return false;
    return cJSON_IsArray(blocks);
}

void turn_prompt(struct session *session, struct request *request, const cJSON *params) {
    const cJSON *blocks = json_get(params, "prompt");
    const char *text = json_text(json_first(blocks), "text");
    if (!are_blocks(blocks)) {
        rpc_fail(request, RPC_INVALID_PARAMS,
            "\"prompt\" must be an array of text, image, resource and resource_link blocks");
    } else if (command_is_known(text)) {
        command_run(session, request, text);
    } else if (session->prompt.id || (session->queued.len && json_first(blocks))) {
        rpc_fail(request, RPC_INVALID_REQUEST, "a prompt is under way: wait for it, or cancel it");
    } else if (json_first(blocks) == NULL) {
        await_turn(session, request);
    } else {
        session->prompt = rpc_defer(request);
        json_print(&session->queued, blocks);
        turn_start_next(session);
    }
}
