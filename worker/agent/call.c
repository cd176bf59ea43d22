#include "worker/agent/call.h"

#include "lib/tool.h"
#include "worker/agent/agent.h"
#include "worker/agent/content.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/mcp.h"
#include "worker/agent/reminder.h"
#include "worker/agent/subagent.h"
#include "worker/agent/task.h"
#include "worker/agent/toolbox.h"
#include "worker/agent/web.h"

#define BATCH_LIMIT 16
#define NOTES_LIMIT 4096

/* The calls that are under way together. */
static struct slot {
    int64_t id;
    cJSON *result;
    struct strv ignored;
} batch[BATCH_LIMIT];
static size_t batch_len;
static int unsettled; /* results whose hooks still run */
static struct buf notes;

static cJSON *result_new(int64_t call, bool ok, const char *text) {
    cJSON *result = item_new("result");
    cJSON_AddNumberToObject(result, "call", (double)call);
    cJSON_AddBoolToObject(result, "ok", ok);
    item_add_text(result, "text", text_is_blank(text) ? "(no output)" : text);
    return result;
}

static void conclude(cJSON *result) {
    conversation_add(result);
    display_result(result);
}

bool call_on_note(void *context, struct msg *msg) {
    AUTO_FREE char *note = xasprintf("\n[kigi: %s]", msg_text(msg));
    if (notes.len < NOTES_LIMIT && !strstr(buf_text(&notes), note))
        buf_puts(&notes, note);
    return true;
}

bool call_on_settled(void *context, struct msg *msg) {
    unsettled--;
    return true;
}

void call_begin_turn(void) {
    unsettled = 0;
}

bool call_on_result(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    bool ok = msg_num(msg) != 0;
    struct bytes result = msg_bytes(msg);
    AUTO_BUF struct buf noted = { 0 };
    buf_add(&noted, result.data, result.len);
    buf_add(&noted, notes.data, notes.len);
    buf_free(&notes);
    unsettled++;
    AUTO_FREE char *text = conversation_clean((struct bytes){ buf_text(&noted), noted.len });
    const char *mime = msg_text(msg);
    struct bytes image = msg_bytes(msg);
    mcp_take_result(id, ok, text, mime, image);
    for (struct slot *slot = batch; slot < batch + batch_len; slot++) {
        if (slot->id != id || slot->result)
            continue;
        slot->result = result_new(id, ok, text);
        if (*mime)
            content_add_image(slot->result, mime, image);
    }
    return true;
}

static char *unknown_tool(const char *name) {
    AUTO_STRV struct strv names = { 0 };
    for (const struct tool_spec *spec = NULL; (spec = toolbox_next(spec));)
        strv_add(&names, spec->name);
    AUTO_FREE char *listed = strv_join(&names, ", ");
    return xasprintf(
        "There is no tool named \"%s\". Available: %s.", name, names.len ? listed : "none");
}

/* Why there is no point in putting a call to the person, or NULL. */
static const char *needless(const char *name, const struct strv *pairs) {
    if (streq(name, "exit_plan_mode") && !reminder_is_planning())
        return "Plan mode is not on.";
    if (streq(name, "enter_plan_mode") && reminder_is_planning())
        return "Plan mode is on already.";
    if (!streq(name, "request_access") || *pairs_text(pairs, "command"))
        return NULL;
    if (!streq(pairs_get(&agent.sandbox, "enabled"), "true"))
        return "The sandbox is off: there is nothing to grant.";
    if (!*pairs_text(pairs, "path") == !*pairs_text(pairs, "host"))
        return "Ask for exactly one path or one host at a time.";
    return NULL;
}

/* Hands a call to the supervisor, or else gives the slot its result at once. */
static void start(struct slot *slot, const cJSON *call) {
    const char *name = json_text(call, "name"), *source = json_text(call, "arguments");
    const char *fault = json_string(call, "fault");
    const struct tool_spec *spec = toolbox_find(name);
    AUTO_JSON cJSON *arguments = json_parse(source, strlen(source), NULL);
    AUTO_STRV struct strv pairs = { 0 };
    AUTO_FREE char *text = NULL, *cause = NULL;
    bool ok = false;

    *slot = (struct slot){ .id = json_int(call, "id", 0) };
    if (spec == NULL)
        text = unknown_tool(name);
    else if (fault || !toolbox_check(spec, arguments, &pairs, &slot->ignored, &cause))
        text = xasprintf("Invalid arguments for %s: %s. Nothing was done; correct the call.", name,
            fault ? fault : cause);
    else if (!task_has_room(name, arguments, &cause))
        text = xasprintf("Not run: %s.", cause);
    else if (needless(name, &pairs))
        text = xstrdup(needless(name, &pairs));
    else if (streq(name, "use_tool") && !mcp_prepare_use(arguments))
        text = xstrdup("Not run: the user cancelled the turn.");
    else if (spec->run)
        ok = spec->run(arguments, &text);
    subagent_place_call(name, &pairs);
    if (text == NULL)
        chan_send(agent.supervisor, AGENT_CALL, NUM(slot->id), TEXT(name), LIST(&pairs));
    if (text)
        slot->result = result_new(slot->id, ok, text);
}

/* Not a file's text, which an edit has to match. */
static void disarm_foreign(const cJSON *call, cJSON *result) {
    if (word_index(WORDS("search_tool", "use_tool", "web_fetch", "web_search"),
            json_text(call, "name")) < 0)
        return;
    JSON_EACH (part, item_parts(result)) {
        AUTO_FREE char *text = reminder_disarm(json_text(part, "text"));
        if (json_string(part, "text"))
            cJSON_ReplaceItemInObjectCaseSensitive(part, "text", cJSON_CreateString(text));
    }
}

static void finish(struct slot *slot) {
    while (slot->result == NULL || (unsettled > 0 && !agent.cancelled))
        agent_wait(-1);
    web_complete(conversation.open_call, slot->result);
    disarm_foreign(conversation.open_call, slot->result);
    if (slot->ignored.len > 0) {
        AUTO_FREE char *names = strv_join(&slot->ignored, ", ");
        AUTO_FREE char *note = xasprintf("[Unknown arguments were ignored: %s]", names);
        item_add_text(slot->result, "text", note);
    }
    strv_free(&slot->ignored);
    task_explain(slot->id, slot->result);
    const cJSON *call = conversation.open_call;
    conclude(slot->result);
    reminder_note_result(call, slot->result);
}

static bool only_reads(const cJSON *call) {
    const struct tool *tool = tool_find(json_text(call, "name"));
    return tool && (tool->kind == TOOL_READ || tool->kind == TOOL_SEARCH);
}

static bool spawns(const cJSON *call) {
    return streq(json_string(call, "name"), "spawn_subagent");
}

void call_run_open(void) {
    while (conversation.open_call && !agent.cancelled) {
        const cJSON *call = conversation.open_call;
        bool reading = only_reads(call), spawning = spawns(call);
        do {
            start(&batch[batch_len++], call);
            call = item_find(call->next, "call");
        } while (((reading && only_reads(call)) || (spawning && spawns(call))) &&
            batch_len < BATCH_LIMIT);
        for (size_t i = 0; i < batch_len; i++)
            finish(&batch[i]);
        batch_len = 0;
    }
    call_close_open("Not run: the user cancelled the turn.");
}

void call_close_open(const char *text) {
    while (conversation.open_call)
        conclude(result_new(json_int(conversation.open_call, "id", 0), false, text));
}

void call_close_interrupted(void) {
    call_close_open("Interrupted: kigi stopped before this call had a result. It may have run "
                    "in part or in full, so check before you repeat it.");
}
