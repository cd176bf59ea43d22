#include "ui/acp/turn.h"

#include "ui/acp/build.h"
#include "ui/acp/call.h"
#include "ui/acp/server.h"
#include "ui/acp/update.h"

#define BLANKS " \t\r\n"

/* The supervisor's commands. The agent takes its own out of a prompt, and announces them. */
static const struct command {
    const char *name, *hint, *description;
    bool is_local;       /* a supervisor refuses it to a remote client */
    const char *implied; /* the word that it gets if it is given none */
} commands[] = {
    { "plan", "on | off", "Plan first, with nothing writable", .implied = "on" },
    { "model", "name", "Switch the model" },
    { "effort", "level", "Set how hard the model thinks" },
    { "sandbox", "on | off | profile", "Switch the sandbox" },
    { "network", "deny | allowlist | allow [host]", "Set what tools may connect to" },
    { "add-dir", "path", "Let tools write another directory", true },
    { "hooks-trust", NULL, "Review and trust this project's files", true },
    { "hooks-untrust", NULL, "Stop trusting them", true },
    { NULL },
};

/* Any other stop is an error. */
static const char *const stop_reasons[][2] = {
    { "EndTurn", "end_turn" },
    { "MaxTokens", "max_tokens" },
    { "MaxTurns", "max_turn_requests" },
    { "GoalBudget", "max_turn_requests" },
    { "Refusal", "refusal" },
    { "Cancelled", "cancelled" },
};

static const struct command *find_command(const char *name, size_t len) {
    const struct command *command = commands;
    while (command->name &&
        (strlen(command->name) != len || strncasecmp(command->name, name, len) != 0))
        command++;
    return command->name ? command : NULL;
}

void turn_send_commands(struct session *session) {
    cJSON *update = OBJECT("sessionUpdate", "available_commands_update");
    cJSON *list = cJSON_AddArrayToObject(update, "availableCommands");
    for (const struct command *command = commands; command->name; command++) {
        if (server.remote && command->is_local)
            continue;
        cJSON *entry = OBJECT("name", command->name, "description", command->description);
        cJSON_AddItemToArray(list,
            command->hint ? build_with(entry, "input", OBJECT("hint", command->hint)) : entry);
    }
    JSON_EACH (entry, session->commands)
        if (!find_command(json_text(entry, "name"), strlen(json_text(entry, "name"))))
            cJSON_AddItemToArray(list, cJSON_Duplicate(entry, true));
    update_send(session, update, 0);
}

void turn_take_commands(struct session *session, cJSON *update) {
    cJSON_Delete(session->commands);
    session->commands = cJSON_DetachItemFromObjectCaseSensitive(update, "availableCommands");
    if (!session->opening.id)
        turn_send_commands(session);
}

void turn_start_next(struct session *session) {
    bool prompted = session->queued.len > 0;
    if (session->running || session->quitting || session->opening.id ||
        !(prompted || (session->wakes && !session->prompt.id)))
        return;
    /* A prompt takes the agent's news along, and an empty one starts a turn for the news alone. */
    session->running = true;
    session->cancelled = session->wakes = false;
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
    rpc_reply(request, NULL);
}

void turn_end_command(struct session *session) {
    if (session->running || session->question || session->queued.len)
        return;
    rpc_reply(&session->prompt, OBJECT("stopReason", "end_turn"));
    turn_start_next(session);
}

static void on_command_done(
    struct session *session, struct request *request, bool succeeded, const char *reply) {
    bool asks = session->question && !session->running && !session->prompt.id;
    AUTO_FREE char *text =
        xasprintf("%s%s\n", succeeded ? "" : "Not done: ", *reply ? reply : "Done.");
    if (asks && succeeded) {
        session->prompt = rpc_defer(request);
        return;
    }
    update_send(session, build_chunk("agent_message_chunk", text), UPDATE_SHOW);
    rpc_reply(request, OBJECT("stopReason", "end_turn"));
}

static void run_command(struct session *session, struct request *request,
    const struct command *command, const char *rest) {
    AUTO_STRV struct strv words = { 0 };
    /* A path may have spaces in it. */
    strv_split(
        &words, rest + strspn(rest, BLANKS), streq(command->name, "add-dir") ? "\r\n" : BLANKS);
    if (words.len == 0 && command->implied)
        strv_add(&words, command->implied);
    if (server.remote && streq(command->name, "sandbox"))
        strv_add_once(&words, "--session");
    session_command(session, command->name, strv_items(&words), request, on_command_done);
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
    size_t len = strcspn(text, BLANKS);
    const struct command *command = *text == '/' ? find_command(text + 1, len - 1) : NULL;
    if (!are_blocks(blocks)) {
        rpc_fail(request, RPC_INVALID_PARAMS,
            "\"prompt\" must be an array of text, image, resource and resource_link blocks");
    } else if (command) {
        run_command(session, request, command, text + len);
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
