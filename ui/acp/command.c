#include "ui/acp/command.h"

#include <inttypes.h>

#include "lib/text.h"
#include "ui/acp/ask.h"
#include "ui/acp/build.h"
#include "ui/acp/server.h"
#include "ui/acp/turn.h"
#include "ui/acp/update.h"

#define BLANKS " \t\r\n"

typedef void runner(
    struct session *session, struct request *request, const char *name, struct strv *words);
static runner give_command, run_job, list_tasks, stop_task;

static const struct command {
    const char *name, *hint, *description;
    runner *run;
    bool is_local; /* a supervisor refuses it to a remote client */
} commands[] = {
    { "plan", "on | off", "Plan first, with nothing writable", give_command },
    { "model", "name", "Switch the model", give_command },
    { "effort", "level", "Set how hard the model thinks", give_command },
    { "sandbox", "on | off | profile", "Switch the sandbox", give_command },
    { "network", "deny | allowlist | allow [host]", "Set what tools may connect to", give_command },
    { "tasks", NULL, "List the background tasks", list_tasks },
    { "stop-task", "number", "Stop one of them", stop_task },
    { "add-dir", "path", "Let tools write another directory", give_command, true },
    { "hooks-trust", NULL, "Review and trust this project's files", give_command, true },
    { "hooks-untrust", NULL, "Stop trusting them", give_command, true },
    { "rewind", "number | undo", "List the prompts, or go back to before one", run_job, true },
    { "diff", "number", "Show how files have changed since a prompt", run_job, true },
    { NULL },
};

static const struct command *find(const char *name) {
    const struct command *command = commands;
    size_t len = strcspn(name, BLANKS);
    while (command->name &&
        (strlen(command->name) != len || strncasecmp(command->name, name, len) != 0))
        command++;
    return command->name ? command : NULL;
}

bool command_is_known(const char *prompt) {
    return *prompt == '/' && find(prompt + 1);
}

void command_announce(struct session *session) {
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
        if (!find(json_text(entry, "name")))
            cJSON_AddItemToArray(list, cJSON_Duplicate(entry, true));
    update_send(session, update, 0);
}

void command_take_agents(struct session *session, cJSON *update) {
    cJSON_Delete(session->commands);
    session->commands = cJSON_DetachItemFromObjectCaseSensitive(update, "availableCommands");
    if (!session->opening.id)
        command_announce(session);
}

static void conclude(
    struct session *session, struct request *request, bool succeeded, const char *reply) {
    AUTO_FREE char *text =
        xasprintf("%s%s\n", succeeded ? "" : "Not done: ", *reply ? reply : "Done.");
    update_send(session, build_chunk("agent_message_chunk", text), UPDATE_SHOW);
    rpc_reply(request, OBJECT("stopReason", "end_turn"));
}

/* File names and commands in it stay text. */
static void conclude_in_code(struct session *session, struct request *request, struct buf *text) {
    AUTO_JSON cJSON *content = cJSON_CreateArray();
    AUTO_BUF struct buf shown = { 0 };
    text_add_visible(&shown, buf_text(text), text->len);
    build_add_code(content, buf_text(&shown));
    conclude(session, request, true, json_text(json_get(json_first(content), "content"), "text"));
}

static void on_command_done(
    struct session *session, struct request *request, bool succeeded, const char *reply) {
    if (succeeded && ask_is_open(session, "trust") && !session->prompt.id) {
        session->prompt = rpc_defer(request);
        session->command_asks = true;
        session->cancelled = false;
    } else {
        conclude(session, request, succeeded, reply);
    }
}

static void give_command(
    struct session *session, struct request *request, const char *name, struct strv *words) {
    if (words->len == 0 && streq(name, "plan"))
        strv_add(words, "on");
    if (server.remote && streq(name, "sandbox"))
        strv_add_once(words, "--session");
    if (has_prefix(name, "hooks-") && session->trust == TRUST_UNASKED)
        session->trust = TRUST_SETTLED;
    session_command(session, name, strv_items(words), request, on_command_done);
}

static void run_job(
    struct session *session, struct request *request, const char *name, struct strv *words) {
    AUTO_FREE char *operands = strv_join(words, " ");
    if (session->running || session->prompt.id || session->errand.id) {
        conclude(session, request, false, "that must wait until what is running is over");
        return;
    }
    session->errand = rpc_defer(request);
    session->cancelled = false;
    chan_send(session->supervisor, UI_REQUEST, NUM(1), TEXT("job"),
        LIST_OF(WORDS(name, "arg", operands)), BYTES("", 0));
}

bool command_on_row(void *context, struct msg *msg) {
    struct session *session = context;
    const struct strv *row = &msg->list[1];
    if (session->errand.id && pairs_get(row, "prompt"))
        buf_printf(
            &session->report, "%s. %s\n", pairs_text(row, "number"), pairs_text(row, "prompt"));
    return true;
}

bool command_on_reply(void *context, struct msg *msg) {
    struct session *session = context;
    int64_t state = msg->field[1].number;
    struct bytes data = msg->field[4].bytes;
    if (state == SERVICE_PART) {
        buf_add(&session->report, data.data, data.len);
        return true;
    }
    if (session->cancelled && state == SERVICE_FAILED)
        rpc_reply(&session->errand, OBJECT("stopReason", "cancelled"));
    else if (state == SERVICE_DONE && session->report.len > 0)
        conclude_in_code(session, &session->errand, &session->report);
    else
        conclude(session, &session->errand, state == SERVICE_DONE,
            data.len > 0 ? data.data : "There is nothing to show.");
    buf_free(&session->report);
    turn_start_next(session);
    return true;
}

bool command_on_task(void *context, struct msg *msg) {
    struct session *session = context;
    const char *event = msg->field[1].bytes.data;
    AUTO_FREE char *id = xasprintf("%" PRId64, msg->field[0].number);
    if (streq(event, "started"))
        pairs_set(&session->tasks, id, pairs_text(&msg->list[2], "subject"));
    if (!streq(event, "ended"))
        return true;
    AUTO_STRV struct strv old = session->tasks;
    session->tasks = (struct strv){ 0 };
    PAIRS_EACH (other, subject, &old)
        pairs_add(&session->tasks, other, streq(other, id) ? NULL : subject);
    return true;
}

static void list_tasks(
    struct session *session, struct request *request, const char *name, struct strv *words) {
    AUTO_BUF struct buf text = { 0 };
    PAIRS_EACH (id, subject, &session->tasks)
        buf_printf(&text, "%s. %.*s\n", id, (int)strcspn(subject, "\n"), subject);
    if (text.len > 0)
        conclude_in_code(session, request, &text);
    else
        conclude(session, request, true, "No task is running.");
}

static void stop_task(
    struct session *session, struct request *request, const char *name, struct strv *words) {
    if (words->len == 1 && pairs_get(&session->tasks, words->item[0]))
        give_command(session, request, name, words);
    else
        conclude(session, request, false, "give the number of a task, as /tasks lists it");
}

void command_run(struct session *session, struct request *request, const char *prompt) {
    const struct command *command = find(prompt + 1);
    const char *rest = prompt + 1 + strlen(command->name);
    AUTO_STRV struct strv words = { 0 };
    /* A path may have spaces in it. */
    strv_split(
        &words, rest + strspn(rest, BLANKS), streq(command->name, "add-dir") ? "\r\n" : BLANKS);
    if (server.remote && command->is_local)
        conclude(session, request, false, "a remote client cannot do that");
    else
        command->run(session, request, command->name, &words);
}
