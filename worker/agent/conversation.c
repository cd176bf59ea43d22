#include "worker/agent/conversation.h"

#include <sys/param.h>

#include "lib/text.h"
#include "worker/agent/agent.h"
#include "worker/agent/prune.h"

struct conversation conversation;

bool item_is(const cJSON *item, const char *type) {
    return streq(json_string(item, "type"), type);
}

bool item_is_news(const cJSON *item) {
    return item_is(item, "reminder") && !json_get(item, "topic");
}

cJSON *item_new(const char *type) {
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "type", type);
    cJSON_AddArrayToObject(item, "parts");
    return item;
}

cJSON *item_parts(const cJSON *item) {
    return json_get(item, "parts");
}

cJSON *item_add_part(cJSON *item, const char *type) {
    cJSON *part = cJSON_CreateObject();
    cJSON_AddStringToObject(part, "type", type);
    cJSON_AddItemToArray(item_parts(item), part);
    return part;
}

cJSON *item_add_text(cJSON *item, const char *type, const char *text) {
    cJSON *part = item_add_part(item, type);
    cJSON_AddStringToObject(part, "text", text);
    return part;
}

cJSON *item_add_image(cJSON *item, const char *mime, const char *base64) {
    cJSON *part = item_add_part(item, "image");
    cJSON_AddStringToObject(part, "mime", mime);
    cJSON_AddStringToObject(part, "data", base64);
    return part;
}

const cJSON *item_find(const cJSON *part, const char *type) {
    while (part && !item_is(part, type))
        part = part->next;
    return part;
}

void item_join(struct buf *out, const cJSON *parts, const char *type, const char *separator) {
    JSON_EACH (part, parts) {
        if (!item_is(part, type))
            continue;
        buf_puts(out, out->len ? separator : "");
        buf_puts(out, json_text(part, "text"));
    }
}

bool text_is_blank(const char *text) {
    return text[strspn(text, " \t\r\n\f\v")] == '\0';
}

void text_keep_ends(struct buf *out, const char *text, size_t head, size_t tail) {
    const char *rest = text + strlen(text) - tail;
    while (head > 0 && (text[head] & 0xc0) == 0x80)
        head--;
    while ((*rest & 0xc0) == 0x80)
        rest++;
    buf_printf(out, "%.*s\n[%zu bytes left out to fit the context window]\n%s", (int)head, text,
        (size_t)(rest - text) - head, rest);
}

void text_clip(struct buf *out, const char *text, size_t limit) {
    if (strlen(text) <= limit)
        buf_puts(out, text);
    else
        text_keep_ends(out, text, limit / 3 * 2, limit / 3);
}

char *conversation_clean(struct bytes bytes) {
    struct buf text = { 0 };
    size_t at = has_prefix(bytes.data, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
    while (at < bytes.len) {
        size_t len = strnlen(bytes.data + at, bytes.len - at);
        text_add_valid(&text, bytes.data + at, len);
        at += len + 1;
        if (at <= bytes.len)
            buf_puts(&text, TEXT_REPLACEMENT);
    }
    return buf_take(&text);
}

/* Counts the parts that hold what is to be omitted and, if asked to, strips them of it. */
static size_t omit(const char *what, bool strip) {
    bool images = streq(what, "images");
    size_t count = 0;
    for (size_t i = 0; i < conversation.len; i++) {
        JSON_EACH (part, item_parts(conversation.item[i])) {
            const char *member = images ? "data" : "opaque";
            if (json_get(part, member) == NULL)
                continue;
            count++;
            if (strip)
                cJSON_DeleteItemFromObjectCaseSensitive(part, member);
            if (strip && images && item_is(part, "image")) {
                cJSON_ReplaceItemInObject(part, "type", cJSON_CreateString("text"));
                cJSON_AddStringToObject(
                    part, "text", "[An image that the server refused was left out.]");
            }
        }
    }
    return count;
}

static void append(cJSON *item) {
    if (conversation.len == conversation.capacity) {
        conversation.capacity = MAX(64, conversation.capacity * 2);
        conversation.item =
            xreallocarray(conversation.item, conversation.capacity, sizeof(cJSON *));
    }
    conversation.item[conversation.len++] = item;
}

static void clip_result(cJSON *result, size_t limit) {
    JSON_EACH (part, item_parts(result)) {
        AUTO_BUF struct buf text = { 0 };
        text_clip(&text, json_text(part, "text"), limit);
        if (item_is(part, "text") && json_get(part, "text"))
            cJSON_ReplaceItemInObject(part, "text", cJSON_CreateString(buf_text(&text)));
    }
}

static void note_topic(const cJSON *item) {
    if (json_string(item, "topic"))
        pairs_set(&conversation.standing, json_text(item, "topic"), json_text(item, "holds"));
}

static bool apply_compaction(cJSON *record) {
    size_t keep = (size_t)json_int(record, "keep", -1), end = conversation.len;
    int64_t clip = json_int(record, "clip", 0);
    if (keep > end || conversation.open_call)
        return false;
    for (size_t i = 0; i < end - keep; i++) {
        /* So that what still holds is said again. */
        if (conversation.item[i] == conversation.last_environment)
            conversation.last_environment = conversation.first_environment;
        cJSON_Delete(conversation.item[i]);
    }
    append(record); /* makes room */
    memmove(conversation.item + 1, conversation.item + end - keep, keep * sizeof(cJSON *));
    conversation.item[0] = record;
    conversation.len = keep + 1;
    strv_free(&conversation.standing);
    for (size_t i = 1; i <= keep; i++) {
        note_topic(conversation.item[i]);
        cJSON_DeleteItemFromObjectCaseSensitive(conversation.item[i], "context");
        if (clip > 0 &&
            (item_is(conversation.item[i], "result") || item_is_news(conversation.item[i])))
            clip_result(conversation.item[i], (size_t)clip);
    }
    conversation.revision++;
    return true;
}

static void note_prompt(const cJSON *record) {
    struct buf text = { 0 };
    item_join(&text, item_parts(record), "text", "\n");
    strv_adopt(&conversation.prompts, buf_take(&text));
}

/* Takes the record if it returns true. */
static bool apply(cJSON *record) {
    if (item_is(record, "omit")) {
        omit(json_text(record, "what"), true);
        conversation.revision++;
        cJSON_Delete(record);
        return true;
    }
    if (item_is(record, "state")) {
        pairs_set(&conversation.state, json_text(record, "name"), json_text(record, "text"));
        cJSON_Delete(record);
        return true;
    }
    if (item_is(record, "prune") && prune_apply(record)) {
        cJSON_Delete(record);
        return true;
    }
    if (item_is(record, "compaction"))
        return apply_compaction(record);
    if (item_is(record, "reply")) {
        conversation.replies++;
        conversation.open_call = item_find(json_first(item_parts(record)), "call");
        JSON_EACH (part, item_parts(record))
            conversation.last_call = MAX(conversation.last_call, json_int(part, "id", 0));
    } else if (item_is(record, "result") && conversation.open_call) {
        conversation.results++;
        conversation.open_call = item_find(conversation.open_call->next, "call");
    } else if (item_is(record, "environment")) {
        conversation.last_environment = record;
        if (conversation.first_environment == NULL) {
            conversation.first_environment = record;
            return true;
        }
    } else if (item_is(record, "user")) {
        note_prompt(record);
    } else if (!item_is(record, "reminder")) {
        return false;
    }
    note_topic(record);
    append(record);
    return true;
}

bool conversation_replay(struct bytes record) {
    cJSON *json = json_parse(record.data, record.len, NULL);
    conversation.replayed_bytes += record.len;
    if (apply(json))
        return true;
    cJSON_Delete(json);
    return false;
}

void conversation_add(cJSON *record) {
    AUTO_BUF struct buf line = { 0 };
    json_print(&line, record);
    chan_send(agent.supervisor, AGENT_RECORD, NUM(json_int(record, "call", 0)), BUF(&line));
    chan_flush(agent.supervisor);
    apply(record);
}

bool conversation_omit(const char *what) {
    if (omit(what, false) == 0)
        return false;
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "type", "omit");
    cJSON_AddStringToObject(record, "what", what);
    conversation_add(record);
    return true;
}

const char *conversation_state(const char *name) {
    return pairs_text(&conversation.state, name);
}

void conversation_set_state(const char *name, const char *text) {
    if (streq(conversation_state(name), text))
        return;
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "type", "state");
    cJSON_AddStringToObject(record, "name", name);
    cJSON_AddStringToObject(record, "text", text);
    conversation_add(record);
}
