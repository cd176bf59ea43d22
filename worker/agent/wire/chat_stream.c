/* Reading a Chat Completions stream. Null, empty and absent members all mean nothing. */
#include "worker/agent/conversation.h"
#include "worker/agent/wire/chat.h"

static void add_text(struct reply *reply, const char *text) {
    if (*text)
        reply_append(reply, reply_open(reply, PART_TEXT), text);
}

static void add_reasoning(struct reply *reply, const char *field, const char *text) {
    if (*text == '\0')
        return;
    struct part *part = reply_open(reply, PART_REASONING);
    if (part->opaque == NULL) {
        part->opaque = cJSON_CreateObject();
        cJSON_AddStringToObject(part->opaque, "field", field);
    }
    reply_append(reply, part, text);
}

static void read_content(struct reply *reply, const cJSON *content) {
    if (cJSON_IsString(content))
        add_text(reply, content->valuestring);
    JSON_EACH (block, content) {
        add_text(reply, json_text(block, "text"));
        add_reasoning(reply, "content", json_text(block, "thinking"));
        JSON_EACH (thought, json_get(block, "thinking"))
            add_reasoning(reply, "content", json_text(thought, "text"));
    }
}

/* The member in which an entry of reasoning_details streams, or NULL if it comes whole. */
static const char *streamed_member(const cJSON *detail) {
    if (item_is(detail, "reasoning.text"))
        return "text";
    return item_is(detail, "reasoning.summary") ? "summary" : NULL;
}

static struct part *find_detail(struct reply *reply, const cJSON *piece) {
    int64_t index = json_int(piece, "index", -1);
    for (size_t i = reply->len; i-- > 0 && streamed_member(piece);) {
        struct part *part = reply->part[i];
        if (part->hidden && !part->closed && part->index == index &&
            item_is(part->opaque, json_text(piece, "type")))
            return part;
    }
    struct part *part = reply_add(reply, PART_REASONING, index);
    part->hidden = true;
    return part;
}

static void read_detail(struct reply *reply, const cJSON *piece) {
    struct part *part = find_detail(reply, piece);
    JSON_EACH (member, piece) {
        if (streq(member->string, streamed_member(piece)))
            reply_append(reply, part, json_text(piece, member->string));
        else if (!streq(cJSON_GetStringValue(member), ""))
            reply_keep(reply, part, member);
    }
}

/* Whether a delta without an id holds a new, whole call: old servers number them all alike. */
static bool begins_another(const struct part *call, const cJSON *function) {
    const char *name = json_text(function, "name");
    const cJSON *arguments = json_get(function, "arguments");
    if (*name == '\0' || call->name == NULL)
        return false;
    if (!streq(name, call->name))
        return true;
    if (call->text.len == 0 || call->text.data[call->text.len - 1] != '}' ||
        !(cJSON_IsObject(arguments) || has_prefix(json_text(function, "arguments"), "{")))
        return false;
    AUTO_JSON cJSON *whole = json_parse(call->text.data, call->text.len, NULL);
    return whole != NULL;
}

/* Matches by id, then by index, then takes the latest call. */
static struct part *find_call(struct reply *reply, const cJSON *delta) {
    const char *id = json_text(delta, "id");
    int64_t index = json_int(delta, "index", -1);
    for (size_t i = reply->len; i-- > 0;) {
        struct part *call = reply->part[i];
        bool same_place = index < 0 || call->index < 0 || call->index == index;
        if (call->kind != PART_CALL)
            continue;
        /* Calls that share an id are still two if each has a name and a place of its own. */
        if (*id && streq(call->id, id) &&
            (same_place || !*json_text(json_get(delta, "function"), "name")))
            return call;
        if (same_place && (*id == '\0' || call->id == NULL)) {
            if (begins_another(call, json_get(delta, "function")))
                break;
            return call;
        }
    }
    return reply_add(reply, PART_CALL, index);
}

static void set_once(struct reply *reply, char **slot, const char *text) {
    if (*slot == NULL && *text) {
        *slot = xstrdup(text);
        reply_charge(reply, strlen(text));
    }
}

static void read_call(struct reply *reply, const cJSON *delta) {
    const cJSON *function = json_get(delta, "function");
    const cJSON *arguments = json_get(function, "arguments");
    const cJSON *extra = json_get(delta, "extra_content");
    if (!*json_text(delta, "id") && !*json_text(function, "name") && !json_first(extra) &&
        !json_first(arguments) && is_empty(cJSON_GetStringValue(arguments)))
        return;
    struct part *call = find_call(reply, delta);
    set_once(reply, &call->id, json_text(delta, "id"));
    set_once(reply, &call->name, json_text(function, "name"));
    reply_append_arguments(reply, call, arguments);
    if (json_first(extra))
        reply_keep(reply, call, extra);
}

static void read_delta(struct reply *reply, const cJSON *delta) {
    /* A server that sends both fields sends the same text in each. */
    const char *field = *json_text(delta, "reasoning_content") ? "reasoning_content" : "reasoning";
    add_reasoning(reply, field, json_text(delta, field));
    JSON_EACH (piece, json_get(delta, "reasoning_details"))
        if (cJSON_IsObject(piece) && !reply->oversized)
            read_detail(reply, piece);
    read_content(reply, json_get(delta, "content"));
    JSON_EACH (call, json_get(delta, "tool_calls"))
        if (!reply->oversized)
            read_call(reply, call);
    if (*json_text(delta, "refusal")) {
        add_text(reply, json_text(delta, "refusal"));
        reply->finish = FINISH_REFUSAL;
    }
}

/* Whether tools were called is never taken from here, since servers say stop either way. */
static void read_finish(struct reply *reply, const cJSON *choice) {
    const char *reason = json_text(choice, "finish_reason");
    if (json_first(json_get(choice, "error")))
        reply_fail(reply, choice);
    else if (word_index(WORDS("error", "abort", "insufficient_system_resource"), reason) >= 0)
        xreplace(&reply->error, "the reply was abandoned");
    else if (streq(reason, "length") || streq(reason, "model_length"))
        reply->finish = FINISH_LENGTH;
    else if (has_prefix(reason, "content_filter"))
        reply->finish = FINISH_REFUSAL;
    else if (*reason && reply->finish == FINISH_UNKNOWN)
        reply->finish = FINISH_STOP;
}

bool chat_event(struct reply *reply, const char *type, const cJSON *event) {
    const cJSON *choice = json_first(json_get(event, "choices"));
    read_delta(reply, json_get(choice, "delta"));
    read_finish(reply, choice);
    reply_read_usage(reply, json_get(choice, "usage"));
    reply_read_usage(reply, json_get(json_get(event, "x_groq"), "usage"));
    reply_read_usage(reply, json_get(event, "usage"));
    return choice != NULL;
}

/* Puts the joined text back in each entry of reasoning_details. */
void chat_finish(struct reply *reply) {
    for (size_t i = 0; i < reply->len; i++) {
        struct part *part = reply->part[i];
        cJSON *detail = part->opaque;
        if (!part->hidden || detail == NULL)
            continue;
        if (streamed_member(detail))
            cJSON_AddStringToObject(detail, streamed_member(detail), buf_text(&part->text));
        part->opaque = cJSON_CreateObject();
        cJSON_AddItemToObject(part->opaque, "detail", detail);
    }
}
