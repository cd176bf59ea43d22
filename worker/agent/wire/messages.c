/* Anthropic's Messages protocol. */
#include <sys/param.h>

#include "worker/agent/conversation.h"
#include "worker/agent/emit.h"
#include "worker/agent/model.h"
#include "worker/agent/wire/wire.h"

#define CACHE_MARK ",\"cache_control\":{\"type\":\"ephemeral\"}"
#define DEFAULT_OUTPUT_LIMIT 32000
#define SMALLEST_BUDGET 1024

static const struct {
    const char *word;
    int64_t budget;
} efforts[EFFORT_LEVELS] = {
    [EFFORT_MINIMAL] = { "low", 1024 },
    [EFFORT_LOW] = { "low", 4096 },
    [EFFORT_MEDIUM] = { "medium", 10000 },
    [EFFORT_HIGH] = { "high", 16000 },
    [EFFORT_XHIGH] = { "max", 64000 },
};

static void write_head(struct buf *out, const char *system) {
    emit(out, "{'model':%s,'stream':true", model.id);
    wire_tools(out, "{", "input_schema", "}");
    if (!text_is_blank(system))
        emit(out, ",'system':[{'type':'text','text':%s" CACHE_MARK "}]", system);
    emit(out, ",'messages':[");
}

static void write_parts(struct buf *out, const cJSON *parts) {
    JSON_EACH (part, parts) {
        if (item_is(part, "image"))
            emit(out,
                ",{'type':'image','source':{'type':'base64','media_type':%s,'data':%s}"
                "}",
                json_text(part, "mime"), json_text(part, "data"));
        else
            emit(out, ",{'type':'text','text':%s}", json_text(part, "text"));
    }
}

static void write_input(struct buf *out, const cJSON *results, const cJSON *parts) {
    emit(out, ",{'role':'user','content':[");
    JSON_EACH (result, results) {
        emit(out, ",{'type':'tool_result','tool_use_id':%s,'content':[", json_text(result, "id"));
        write_parts(out, item_parts(result));
        buf_puts(out, cJSON_IsTrue(json_get(result, "ok")) ? "]}" : "],\"is_error\":true}");
    }
    write_parts(out, parts);
    emit(out, "]}");
}

static void write_reply(struct buf *out, const cJSON *reply) {
    emit(out, ",{'role':'assistant','content':[");
    JSON_EACH (part, item_parts(reply)) {
        const cJSON *opaque = wire_opaque(reply, part);
        const char *text = json_text(part, "text");
        if (item_is(part, "call")) {
            AUTO_FREE char *id = wire_call_id(reply, part);
            emit(
                out, ",{'type':'tool_use','id':%s,'name':%s,'input':", id, json_text(part, "name"));
            buf_puts(out, json_text(part, "arguments"));
            emit(out, "}");
        } else if (item_is(part, "text") && !text_is_blank(text)) {
            emit(out, ",{'type':'text','text':%s}", text);
        } else if (item_is(opaque, "redacted_thinking")) {
            emit(out, ",%p", opaque);
        } else if (opaque) {
            emit(out, ",{'type':'thinking','thinking':%s,'signature':%s}", text,
                json_text(opaque, "signature"));
        }
    }
    emit(out, "]}");
}

/* Returns whether thinking is on. A Claude too old to be adaptive says so, and gets the quirk. */
static bool write_thinking(struct buf *out, int64_t output_limit) {
    if (model_effort() == NULL)
        return false;
    if (model.effort == EFFORT_NONE) {
        emit(out, ",'thinking':{'type':'disabled'}");
        return false;
    }
    if (strstr(model.id, "claude") && !(model.quirks & QUIRK_THINKING_BUDGET)) {
        emit(out, ",'thinking':{'type':'adaptive'},'output_config':{'effort':%s}",
            efforts[model.effort].word);
        return true;
    }
    int64_t budget = MIN(efforts[model.effort].budget, output_limit * 3 / 4);
    if (budget >= SMALLEST_BUDGET)
        emit(out, ",'thinking':{'type':'enabled','budget_tokens':%jd}", budget);
    return budget >= SMALLEST_BUDGET;
}

static void write_tail(struct buf *out) {
    int64_t limit = pairs_num(&model.settings, "max_completion_tokens", 0);
    if (limit <= 0)
        limit = MIN(DEFAULT_OUTPUT_LIMIT, model_window() / 4);
    emit(out, "],'max_tokens':%jd", limit);
    /* Sampling settings are refused together with thinking. */
    if (!write_thinking(out, limit))
        wire_sampling(out);
    emit(out, "}");
}

/* The counts are running totals, and an event may leave any of them out. */
static void read_usage(struct reply *reply, const cJSON *json) {
    struct usage *usage = &reply->usage;
    int64_t fresh = usage->fresh - reply->cache_written;
    int64_t counted = reply_count(json, "input_tokens", 0);
    reply->cache_written = reply_count(json, "cache_creation_input_tokens", reply->cache_written);
    usage->fresh = (counted ? counted : fresh) + reply->cache_written;
    usage->cached = reply_count(json, "cache_read_input_tokens", usage->cached);
    usage->output = reply_count(json, "output_tokens", usage->output);
}

static void add_signature(struct reply *reply, struct part *part, const cJSON *holder) {
    buf_puts(&part->signature, json_text(holder, "signature"));
    reply_charge(reply, strlen(json_text(holder, "signature")));
}

static void start_block(struct reply *reply, int64_t index, const cJSON *block) {
    if (item_is(block, "text")) {
        reply_append(reply, reply_add(reply, PART_TEXT, index), json_text(block, "text"));
    } else if (item_is(block, "thinking")) {
        struct part *part = reply_add(reply, PART_REASONING, index);
        reply_append(reply, part, json_text(block, "thinking"));
        add_signature(reply, part, block);
    } else if (item_is(block, "redacted_thinking")) {
        struct part *part = reply_add(reply, PART_REASONING, index);
        reply_keep(reply, part, json_get(block, "type"));
        reply_keep(reply, part, json_get(block, "data"));
    } else if (item_is(block, "tool_use")) {
        struct part *call = reply_add_call(reply, json_text(block, "id"), json_text(block, "name"));
        call->index = index;
        reply_append_arguments(reply, call, json_get(block, "input"));
    }
}

static void continue_block(struct reply *reply, struct part *part, const cJSON *delta) {
    static const char *const members[] = {
        [PART_TEXT] = "text", [PART_REASONING] = "thinking", [PART_CALL] = "partial_json"
    };
    reply_append(reply, part, json_text(delta, members[part->kind]));
    add_signature(reply, part, delta);
}

/* Only now is a thinking block fit to be sent back. */
static void stop_block(struct part *part) {
    part->closed = true;
    if (part->kind == PART_REASONING && part->opaque == NULL) {
        part->opaque = cJSON_CreateObject();
        cJSON_AddStringToObject(part->opaque, "signature", buf_text(&part->signature));
    }
}

static struct part *find_block(const struct reply *reply, int64_t index) {
    for (size_t i = reply->len; i-- > 0;)
        if (reply->part[i]->index == index && !reply->part[i]->closed)
            return reply->part[i];
    return NULL;
}

static void read_stop_reason(struct reply *reply, const char *reason) {
    if (streq(reason, "max_tokens") || streq(reason, "model_context_window_exceeded"))
        reply->finish = FINISH_LENGTH;
    else if (*reason)
        reply->finish = streq(reason, "refusal") ? FINISH_REFUSAL : FINISH_STOP;
}

static bool read_event(struct reply *reply, const char *type, const cJSON *event) {
    int64_t index = json_int(event, "index", -1);
    struct part *part = find_block(reply, index);
    if (streq(type, "message_start")) {
        read_usage(reply, json_get(json_get(event, "message"), "usage"));
    } else if (streq(type, "content_block_start")) {
        start_block(reply, index, json_get(event, "content_block"));
    } else if (streq(type, "content_block_delta") && part) {
        continue_block(reply, part, json_get(event, "delta"));
    } else if (streq(type, "content_block_stop") && part) {
        stop_block(part);
    } else if (streq(type, "message_delta")) {
        read_stop_reason(reply, json_text(json_get(event, "delta"), "stop_reason"));
        read_usage(reply, json_get(event, "usage"));
    } else if (streq(type, "message_stop")) {
        reply->ended = true;
    } else {
        return streq(type, "ping");
    }
    return true;
}

const struct wire messages_wire = {
    .name = "messages",
    .head = write_head,
    .input = write_input,
    .reply = write_reply,
    .tail = write_tail,
    .cache_mark = CACHE_MARK,
    .input_closing = "}]}",
    .event = read_event,
};
