#include "ui/acp/update.h"

#include <inttypes.h>

#include "ui/acp/build.h"
#include "ui/acp/call.h"
#include "ui/acp/command.h"
#include "ui/acp/transport.h"
#include "ui/acp/turn.h"

#define KEPT_LIMIT (32U << 20)

static void deliver(const struct session *session, const char *update, size_t len) {
    AUTO_BUF struct buf message = { 0 };
    buf_puts(
        &message, "{\"jsonrpc\":\"2.0\",\"method\":\"session/update\",\"params\":{\"sessionId\":");
    json_quote(&message, session->id, strlen(session->id));
    buf_puts(&message, ",\"update\":");
    buf_add(&message, update, len);
    buf_puts(&message, "}}");
    transport_send(session->client, &message);
}

static void deliver_lines(const struct session *session, const struct buf *lines) {
    for (const char *line = buf_text(lines), *end; (end = strchr(line, '\n')); line = end + 1)
        deliver(session, line, (size_t)(end - line));
}

/* Past the limit, the older half goes. */
static void keep(struct buf *lines, const struct buf *update) {
    buf_add(lines, update->data, update->len);
    buf_putc(lines, '\n');
    if (lines->len > KEPT_LIMIT)
        buf_consume(lines, (size_t)(strchr(lines->data + lines->len / 2, '\n') + 1 - lines->data));
}

void update_send(struct session *session, cJSON *update, int flags) {
    AUTO_BUF struct buf text = { 0 };
    json_print(&text, update);
    cJSON_Delete(update);
    if (flags & UPDATE_KEEP)
        keep(&session->history, &text);
    /* A session that is resumed tells its past before its first status, and is not to show it. */
    bool past = session->retelling || (session->opened_by == OPENED_RESUME && !session->status.len);
    if (flags == UPDATE_KEEP || (past && flags & UPDATE_KEEP))
        return;
    if (session->streaming)
        deliver(session, text.data, text.len);
    else if (flags & UPDATE_SHOW)
        keep(&session->backlog, &text);
}

void update_begin_retelling(struct session *session) {
    session->retelling = true;
    buf_free(&session->history);
}

void update_replay(struct session *session) {
    deliver_lines(session, &session->history);
    buf_free(&session->backlog);
}

void update_stream(struct session *session) {
    if (session->client == 0)
        return;
    session->streaming = true;
    deliver_lines(session, &session->backlog);
    buf_free(&session->backlog);
}

/* For a client that has no place for notices, it is a quotation among the model's words. */
static cJSON *quotation(const char *severity, const char *text) {
    AUTO_BUF struct buf quoted = { 0 };
    buf_puts(&quoted, "\n\n> kigi: ");
    for (const char *at = text; *at; at++) {
        buf_putc(&quoted, *at);
        if (*at == '\n')
            buf_puts(&quoted, "> ");
    }
    buf_puts(&quoted, "\n\n");
    return build_with(
        build_chunk("agent_message_chunk", quoted.data), "_meta", OBJECT("notice", severity));
}

void update_notice(struct session *session, enum notice_level level, const char *text) {
    const char *severity = level == NOTICE_INFO ? "info"
        : level == NOTICE_WARNING               ? "warning"
                                                : "error";
    const cJSON *abilities = json_get(rpc_capabilities(session->client), "session");
    size_t len = strcspn(text, "\n");
    AUTO_FREE char *title = xstrndup(text, len);
    if (len == 0)
        return;
    update_send(session,
        cJSON_IsObject(json_get(abilities, "notices"))
            ? OBJECT("sessionUpdate", "notice", "severity", severity, "title", title, "description",
                  text[len] ? text + len + 1 : NULL)
            : quotation(severity, text),
        UPDATE_SHOW);
}

bool update_on_notice(void *session, struct msg *msg) {
    enum notice_level level = (enum notice_level)msg_num(msg);
    update_notice(session, level, msg_text(msg));
    return true;
}

/* The protocol cannot take back what was shown. */
bool update_on_retry(void *session, struct msg *msg) {
    update_notice(session, NOTICE_WARNING, msg_text(msg));
    return true;
}

static void pass_on(struct session *session, cJSON *update) {
    update_send(session, cJSON_Duplicate(update, true), UPDATE_BOTH);
}

/* A client shows its own prompt. */
static void show_prompt(struct session *session, cJSON *update) {
    bool own = session->prompt.id && session->prompt.client == session->client;
    update_send(session, cJSON_Duplicate(update, true), own ? UPDATE_KEEP : UPDATE_BOTH);
}

static void show_note(struct session *session, cJSON *update) {
    if (session->status.len && !session->retelling)
        update_notice(session, NOTICE_INFO, json_text(update, "text"));
}

static void show_compaction(struct session *session, cJSON *update) {
    const char *status = json_text(update, "status");
    bool completed = streq(status, "completed");
    AUTO_FREE char *text = completed
        ? xasprintf("compacted the conversation from about %" PRId64 " to %" PRId64 " tokens",
              json_int(update, "tokensBefore", 0), json_int(update, "tokensAfter", 0))
        : xasprintf("cannot compact the conversation: %s", json_text(update, "error"));
    if (session->status.len && !session->retelling && (completed || streq(status, "failed")))
        update_notice(session, completed ? NOTICE_INFO : NOTICE_WARNING, text);
}

/* Any other display is kigi's own, and means nothing to a client. */
static const struct {
    const char *kind;
    void (*show)(struct session *session, cJSON *update);
} displays[] = {
    { "agent_message_chunk", pass_on },
    { "agent_thought_chunk", pass_on },
    { "plan", pass_on },
    { "usage_update", pass_on },
    { "user_message_chunk", show_prompt },
    { "tool_call", call_show },
    { "tool_call_update", call_show_update },
    { "available_commands_update", command_take_agents },
    { "_note", show_note },
    { "_compaction", show_compaction },
    { "_wake", turn_take_wake },
};

bool update_on_display(void *session, struct msg *msg) {
    struct bytes body = msg_bytes(msg);
    AUTO_JSON cJSON *update = json_parse(body.data, body.len, NULL);
    for (size_t i = 0; i < NITEMS(displays); i++)
        if (streq(displays[i].kind, json_string(update, "sessionUpdate")))
            displays[i].show(session, update);
    return true;
}
