/* Builds the JSON for a hook's standard input, or the body of its request. */
#include "worker/hooks/payload.h"

#include <ctype.h>
#include <time.h>

#include "lib/json.h"
#include "lib/tool.h"
#include "worker/hooks/matcher.h"
#include "worker/tools/path.h"

#define INPUT_PREFIX "input."

/* A fact, kigi's name for it, and Claude's if that differs. */
static const char *const fields[][3] = {
    { "session", "sessionId", "session_id" },
    { "mode", "permissionMode", "permission_mode" },
    { "call", "toolUseId", "tool_use_id" },
    { "type", "notificationType", "notification_type" },
    { "tool", "toolName" },
    { "result", "toolResult" },
    { "error", "error" },
    { "source", "source" },
    { "trigger", "trigger" },
    { "focus", "customInstructions", "custom_instructions" },
    { "reason", "reason" },
    { "message", "message" },
    { "agent_id", "subagentId", "agent_id" },
    { "subagent_type", "subagentType", "agent_type" },
    { "description", "description" },
    { "report", "lastAssistantMessage", "last_assistant_message" },
};

static const char *const claude_arguments[][2] = {
    { "target_file", "file_path" },
    { "target_directory", "path" },
    { "ignore_case", "-i" },
    { "context", "-C" },
};

char *payload_snake_case(const char *event) {
    struct buf out = { 0 };
    for (const char *at = event; *at; at++) {
        if (at > event && isupper((unsigned char)*at))
            buf_putc(&out, '_');
        buf_putc(&out, (char)tolower((unsigned char)*at));
    }
    return buf_take(&out);
}

/* Arguments travel as text. These had another type when the model wrote them. */
static cJSON *argument_value(const char *name, const char *text) {
    char *end = NULL;
    long long number = strtoll(text, &end, 10);
    if (word_index(WORDS("timeout", "offset", "limit", "context"), name) >= 0 && *text && !*end)
        return cJSON_CreateNumber((double)number);
    if (word_index(WORDS("replace_all", "ignore_case", "write", "background"), name) >= 0)
        return cJSON_CreateBool(strcasecmp(text, "true") == 0);
    return cJSON_CreateString(text);
}

/* Claude's tools take absolute paths, and its hooks rely on that. */
static char *absolute(const struct job_context *cell, const char *path) {
    bool from_home = streq(path, "~") || has_prefix(path, "~/");
    AUTO_FREE char *expanded = xasprintf("%s%s", from_home ? cell->home : "", path + from_home);
    char *resolved = path_resolve(expanded, cell->workspace);
    return resolved ? resolved : xstrdup(path);
}

static void add_input(cJSON *json, const struct call *call, const char *tool_name) {
    const struct tool *tool = tool_find(tool_name);
    bool has_path =
        tool && (tool->kind == TOOL_READ || tool->kind == TOOL_SEARCH || tool->kind == TOOL_EDIT);
    const char *whole = pairs_text(&call->arguments, INPUT_PREFIX "tool_input");
    bool of_server = streq(tool_name, pairs_get(&call->arguments, INPUT_PREFIX "tool_name"));
    AUTO_JSON cJSON *given = of_server ? json_parse(whole, strlen(whole), NULL) : NULL;
    cJSON *own = cJSON_AddObjectToObject(json, "toolInput");
    cJSON *claude = cJSON_AddObjectToObject(json, "tool_input");
    JSON_EACH (member, cJSON_IsObject(given) ? given : NULL) {
        cJSON_AddItemToObject(own, member->string, cJSON_Duplicate(member, true));
        cJSON_AddItemToObject(claude, member->string, cJSON_Duplicate(member, true));
    }
    PAIRS_EACH (fact, text, &call->arguments) {
        if (of_server || !has_prefix(fact, INPUT_PREFIX))
            continue;
        const char *name = fact + strlen(INPUT_PREFIX), *renamed = name;
        for (size_t i = 0; i < NITEMS(claude_arguments); i++)
            if (streq(name, claude_arguments[i][0]))
                renamed = claude_arguments[i][1];
        AUTO_FREE char *path =
            has_path && streq(name, tool->subject) ? absolute(call->cell, text) : NULL;
        cJSON_AddItemToObject(own, name, argument_value(name, text));
        cJSON_AddItemToObject(claude, renamed, argument_value(name, path ? path : text));
    }
    AUTO_FREE char *claude_name = matcher_claude_name(tool_name);
    cJSON_AddStringToObject(json, "tool_name", claude_name);
    cJSON_AddFalseToObject(json, "toolInputTruncated");
}

static void add_response(cJSON *json, const char *result) {
    const char *path = json_string(json_get(json, "tool_input"), "file_path");
    cJSON *response = cJSON_AddObjectToObject(json, "tool_response");
    cJSON_AddTrueToObject(response, "success");
    cJSON_AddStringToObject(response, "stdout", result);
    cJSON_AddStringToObject(response, "stderr", "");
    cJSON_AddFalseToObject(response, "interrupted");
    if (path)
        cJSON_AddStringToObject(response, "filePath", path);
}

/* The prompt arrives as content blocks. */
static void add_prompt(cJSON *json, const char *blocks) {
    AUTO_JSON cJSON *parsed = json_parse(blocks, strlen(blocks), NULL);
    AUTO_BUF struct buf text = { 0 };
    JSON_EACH (block, parsed)
        if (json_string(block, "text"))
            buf_printf(&text, "%s%s", text.len ? "\n" : "", json_text(block, "text"));
    cJSON_AddStringToObject(json, "prompt", buf_text(&text));
}

static void add_copy(cJSON *to, const char *name, const cJSON *from, const char *member) {
    if (json_get(from, member))
        cJSON_AddItemToObject(to, name, cJSON_Duplicate(json_get(from, member), true));
}

static void add_cursor_fields(cJSON *json, const struct hook *hook) {
    const cJSON *input = json_get(json, "tool_input");
    const char *stop = json_text(json, "reason");
    add_copy(json, "conversation_id", json, "sessionId");
    add_copy(json, "command", input, "command");
    add_copy(json, "file_path", input, "file_path");
    add_copy(json, "output", json, "toolResult");
    cJSON_AddItemToObject(json, "workspace_roots", cJSON_CreateStringArray(&hook->project, 1));
    if (json_get(input, "new_string") || json_get(input, "content")) {
        cJSON *edit = cJSON_CreateObject();
        cJSON_AddStringToObject(edit, "old_string", json_text(input, "old_string"));
        add_copy(edit, "new_string", input, json_get(input, "content") ? "content" : "new_string");
        cJSON_AddItemToArray(cJSON_AddArrayToObject(json, "edits"), edit);
    }
    if (streq(hook->event, "Stop"))
        cJSON_AddStringToObject(json, "status",
            streq(stop, "Error")           ? "error"
                : streq(stop, "Cancelled") ? "aborted"
                                           : "completed");
}

static void add_envelope(cJSON *json, const struct hook *hook, const char *foreign_event) {
    AUTO_FREE char *event = payload_snake_case(hook->event);
    char timestamp[32];
    struct tm now;
    strftime(timestamp, sizeof(timestamp), "%FT%TZ", gmtime_r(&(time_t){ time(NULL) }, &now));
    cJSON_AddStringToObject(json, "hookEventName", event);
    cJSON_AddStringToObject(json, "hook_event_name", foreign_event);
    cJSON_AddStringToObject(json, "timestamp", timestamp);
    cJSON_AddStringToObject(json, "cwd", hook->call->cell->workspace);
    cJSON_AddStringToObject(json, "workspaceRoot", hook->project);
    /* No cell can read a journal. */
    cJSON_AddStringToObject(json, "transcript_path", "");
    if (has_suffix(hook->event, "Stop"))
        cJSON_AddFalseToObject(json, "stop_hook_active");
}

void payload_print(struct buf *out, const struct hook *hook) {
    const struct strv *facts = &hook->call->arguments;
    const char *written = pairs_text(&hook->call->options, "event");
    bool cursor = islower((unsigned char)*written);
    AUTO_JSON cJSON *json = cJSON_CreateObject();
    add_envelope(json, hook, cursor ? written : hook->event);
    for (size_t i = 0; i < NITEMS(fields); i++)
        for (size_t name = 1; name < 3 && fields[i][name] && pairs_get(facts, fields[i][0]); name++)
            cJSON_AddStringToObject(json, fields[i][name], pairs_get(facts, fields[i][0]));
    if (pairs_get(facts, "tool"))
        add_input(json, hook->call, pairs_get(facts, "tool"));
    if (pairs_get(facts, "result"))
        add_response(json, pairs_get(facts, "result"));
    if (pairs_get(facts, "prompt"))
        add_prompt(json, pairs_get(facts, "prompt"));
    if (cursor)
        add_cursor_fields(json, hook);
    json_print(out, json);
    buf_putc(out, '\n');
}
