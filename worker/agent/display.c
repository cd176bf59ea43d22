#include "worker/agent/display.h"

#include "lib/tool.h"
#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"
#include "worker/agent/emit.h"
#include "worker/agent/toolbox.h"

#define DISPLAY_BOTH (DISPLAY_SHOW | DISPLAY_KEEP)
#define TITLE_LIMIT 200

static struct buf pending;
static bool pending_thought;

static void send_update(int flags, const struct buf *update) {
    chan_send(agent.supervisor, AGENT_DISPLAY, NUM(flags), BUF(update));
}

static void send_text(int flags, bool thought, const char *text) {
    AUTO_BUF struct buf update = { 0 };
    if (*text == '\0')
        return;
    emit(&update, "{'sessionUpdate':%s,'content':{'type':'text','text':%s}}",
        thought ? "agent_thought_chunk" : "agent_message_chunk", text);
    send_update(flags, &update);
}

void display_chunk(bool thought, const char *text) {
    if (agent.on_the_side)
        return;
    if (thought != pending_thought)
        display_flush();
    pending_thought = thought;
    buf_puts(&pending, text);
}

void display_flush(void) {
    send_text(DISPLAY_SHOW, pending_thought, buf_text(&pending));
    buf_truncate(&pending, 0);
}

void display_user(const cJSON *block) {
    AUTO_BUF struct buf update = { 0 };
    emit(&update, "{'sessionUpdate':'user_message_chunk','content':%p}", block);
    send_update(DISPLAY_BOTH, &update);
}

/* The verb and the first line of the subject. */
static char *title_of(const struct tool_spec *spec, const cJSON *input) {
    const char *subject = json_text(input, spec->headline);
    size_t len = strcspn(subject, "\r\n");
    if (len > TITLE_LIMIT)
        for (len = TITLE_LIMIT; (subject[len] & 0xc0) == 0x80;)
            len--;
    return xasprintf("%s%s%.*s%s", spec->verb, len ? " " : "", (int)len, subject,
        text_is_blank(subject + len) ? "" : "…");
}

static void emit_location(struct buf *update, const struct tool *tool, const cJSON *input) {
    if (tool->kind != TOOL_READ && tool->kind != TOOL_SEARCH && tool->kind != TOOL_EDIT)
        return;
    const char *path = json_text(input, tool->subject);
    if (*path == '\0' || *path == '~')
        return;
    AUTO_FREE char *absolute =
        *path == '/' ? xstrdup(path) : xasprintf("%s/%s", pairs_text(&agent.setup, "cwd"), path);
    emit(update, ",'locations':[{'path':%s}]", absolute);
}

static void display_call(const cJSON *call) {
    const char *name = json_text(call, "name"), *arguments = json_text(call, "arguments");
    const struct tool_spec *spec = toolbox_find(name);
    AUTO_JSON cJSON *input = json_parse(arguments, strlen(arguments), NULL);
    AUTO_FREE char *title = spec ? title_of(spec, input) : xstrdup(name);
    AUTO_BUF struct buf update = { 0 };
    emit(&update, "{'sessionUpdate':'tool_call','toolCallId':'%jd','title':%s,'kind':%s",
        json_int(call, "id", 0), title, spec ? spec->acp_kind : "other");
    if (spec)
        emit_location(&update, tool_find(name), input);
    emit(&update, ",'status':'pending','rawInput':%p,'_meta':{'tool':%s}}", input, name);
    send_update(DISPLAY_BOTH, &update);
}

void display_reply(const cJSON *reply) {
    display_flush();
    JSON_EACH (part, item_parts(reply))
        send_text(DISPLAY_KEEP, item_is(part, "reasoning"), json_text(part, "text"));
    JSON_EACH (part, item_parts(reply))
        if (item_is(part, "call"))
            display_call(part);
}

void display_result(const cJSON *result) {
    AUTO_BUF struct buf update = { 0 }, text = { 0 };
    item_join(&text, item_parts(result), "text", "\n");
    emit(&update,
        "{'sessionUpdate':'tool_call_update','toolCallId':'%jd','status':%s,"
        "'content':[{'type':'content','content':{'type':'text','text':%s}}]}",
        json_int(result, "call", 0), cJSON_IsTrue(json_get(result, "ok")) ? "completed" : "failed",
        buf_text(&text));
    send_update(DISPLAY_BOTH, &update);
}

void display_plan(const cJSON *entries) {
    AUTO_BUF struct buf update = { 0 };
    emit(&update, "{'sessionUpdate':'plan','entries':%p}", entries);
    send_update(DISPLAY_BOTH, &update);
}

void display_usage(int64_t used, int64_t size) {
    AUTO_BUF struct buf update = { 0 };
    emit(&update, "{'sessionUpdate':'usage_update','used':%jd,'size':%jd}", used, size);
    send_update(DISPLAY_BOTH, &update);
}

void display_note(const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    AUTO_BUF struct buf update = { 0 };
    emit(&update, "{'sessionUpdate':'_note','text':%s}", text);
    send_update(DISPLAY_BOTH, &update);
}
