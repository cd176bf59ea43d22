/* The Responses protocol, with nothing stored at the server. */
#include "worker/agent/conversation.h"
#include "worker/agent/emit.h"
#include "worker/agent/model.h"
#include "worker/agent/wire/wire.h"

static void write_head(struct buf *out, const char *system) {
    emit(out, "{'model':%s,'stream':true,'store':false", model.id);
    /* Strict mode, the default here, would make every optional argument required. */
    wire_tools(out, "{\"type\":\"function\",", "parameters", ",\"strict\":false}");
    if (!text_is_blank(system))
        emit(out, ",'instructions':%s", system);
    emit(out, ",'input':[");
}

static void write_parts(struct buf *out, const cJSON *parts) {
    emit(out, "[");
    JSON_EACH (part, parts) {
        if (!item_is(part, "image")) {
            emit(out, ",{'type':'input_text','text':%s}", json_text(part, "text"));
            continue;
        }
        emit(out, ",{'type':'input_image','detail':'auto','image_url':");
        wire_data_url(out, part);
        emit(out, "}");
    }
    emit(out, "]");
}

static void write_input(struct buf *out, const cJSON *results, const cJSON *parts) {
    JSON_EACH (result, results) {
        AUTO_BUF struct buf text = { 0 };
        emit(
            out, ",{'type':'function_call_output','call_id':%s,'output':", json_text(result, "id"));
        if (item_find(json_first(item_parts(result)), "image")) {
            write_parts(out, item_parts(result));
        } else {
            item_join(&text, item_parts(result), "text", "\n");
            emit(out, "%s", buf_text(&text));
        }
        emit(out, "}");
    }
    if (json_first(parts)) {
        emit(out, ",{'type':'message','role':'user','content':");
        write_parts(out, parts);
        emit(out, "}");
    }
}

/* An item's id ties it to the reasoning before it, so it goes back only with that reasoning. */
static void end_item(struct buf *out, const cJSON *opaque, bool with_id) {
    JSON_EACH (member, opaque)
        if (with_id || !streq(member->string, "id"))
            emit(out, ",%s:%p", member->string, member);
    emit(out, "}");
}

static void write_reply(struct buf *out, const cJSON *reply) {
    bool reasoned = false;
    JSON_EACH (part, item_parts(reply)) {
        const cJSON *opaque = wire_opaque(reply, part);
        if (item_is(part, "call")) {
            AUTO_FREE char *id = wire_call_id(reply, part);
            emit(out, ",{'type':'function_call','call_id':%s,'name':%s,'arguments':%s", id,
                json_text(part, "name"), json_text(part, "arguments"));
            end_item(out, opaque, reasoned);
        } else if (item_is(part, "text")) {
            emit(out,
                ",{'type':'message','role':'assistant','status':'completed',"
                "'content':[{'type':'output_text','text':%s,'annotations':[]}]",
                json_text(part, "text"));
            end_item(out, opaque, reasoned);
        } else if (opaque && (item_find(part, "call") || item_find(part, "text"))) {
            emit(out, ",%p", opaque);
            reasoned = true;
        }
    }
}

static void write_tail(struct buf *out) {
    emit(out, "]");
    if (!(model.quirks & QUIRK_NO_ENCRYPTED))
        emit(out, ",'include':['reasoning.encrypted_content']");
    if (model_effort()) {
        emit(out, ",'reasoning':{'effort':%s", model_effort());
        if (model.effort != EFFORT_NONE && !(model.quirks & QUIRK_NO_SUMMARY))
            emit(out, ",'summary':'auto'");
        emit(out, "}");
    }
    wire_output_limit(out, "max_output_tokens");
    wire_sampling(out);
    wire_cache_key(out);
    emit(out, "}");
}

/* The finished item has the last word on the text, of which deltas may have shown all or none. */
static struct part *close_text(struct reply *reply, enum part_kind kind, const struct buf *text) {
    struct part *part = reply_open(reply, kind);
    if (has_prefix(buf_text(text), buf_text(&part->text))) {
        reply_append(reply, part, buf_text(text) + part->text.len);
    } else if (text->len > 0) {
        reply_charge(reply, text->len);
        buf_truncate(&part->text, 0);
        buf_add(&part->text, text->data, text->len);
    }
    return part;
}

static struct part *read_message(struct reply *reply, const cJSON *item) {
    AUTO_BUF struct buf text = { 0 };
    JSON_EACH (content, json_get(item, "content")) {
        buf_puts(&text, json_text(content, "text"));
        buf_puts(&text, json_text(content, "refusal"));
        if (item_is(content, "refusal"))
            reply->finish = FINISH_REFUSAL;
    }
    struct part *part = close_text(reply, PART_TEXT, &text);
    reply_keep(reply, part, json_get(item, "id"));
    reply_keep(reply, part, json_get(item, "phase"));
    return part;
}

static struct part *read_reasoning(struct reply *reply, const cJSON *item) {
    AUTO_BUF struct buf text = { 0 };
    item_join(&text, json_get(item, "summary"), "summary_text", "\n\n");
    if (text.len == 0)
        item_join(&text, json_get(item, "content"), "reasoning_text", "");
    struct part *part = close_text(reply, PART_REASONING, &text);
    /* With neither, it would be a reference to something that the server did not store. */
    if (*json_text(item, "encrypted_content") || json_first(json_get(item, "content")))
        JSON_EACH (member, item)
            if (!streq(member->string, "status"))
                reply_keep(reply, part, member);
    return part;
}

static struct part *read_call(struct reply *reply, const cJSON *item) {
    struct part *call = reply_add_call(reply, json_text(item, "call_id"), json_text(item, "name"));
    reply_append_arguments(reply, call, json_get(item, "arguments"));
    reply_keep(reply, call, json_get(item, "id"));
    return call;
}

static void read_item(struct reply *reply, const cJSON *item) {
    if (item_is(item, "message"))
        read_message(reply, item)->closed = true;
    else if (item_is(item, "reasoning"))
        read_reasoning(reply, item)->closed = true;
    else if (item_is(item, "function_call"))
        read_call(reply, item)->closed = true;
}

static void read_ending(struct reply *reply, const char *type, const cJSON *response) {
    bool streamed = false;
    for (size_t i = 0; i < reply->len; i++)
        streamed |= reply->part[i]->closed;
    JSON_EACH (item, json_get(response, "output"))
        if (!streamed && !reply->oversized)
            read_item(reply, item);
    reply_read_usage(reply, json_get(response, "usage"));
    reply->ended = true;

    const char *status = json_text(response, "status");
    const char *reason = json_text(json_get(response, "incomplete_details"), "reason");
    if (json_first(json_get(response, "error")))
        reply_fail(reply, json_get(response, "error"));
    else if (streq(type, "failed") || streq(status, "failed"))
        xreplace(&reply->error, "the response failed");
    else if (streq(type, "incomplete") || streq(status, "incomplete"))
        reply->finish = streq(reason, "content_filter") ? FINISH_REFUSAL : FINISH_LENGTH;
}

static bool read_event(struct reply *reply, const char *type, const cJSON *event) {
    const char *delta = json_text(event, "delta");
    if (!has_prefix(type, "response."))
        return false;
    type += strlen("response.");
    if (streq(type, "output_text.delta") || streq(type, "refusal.delta"))
        reply_append(reply, reply_open(reply, PART_TEXT), delta);
    else if (streq(type, "reasoning_summary_text.delta") || streq(type, "reasoning_text.delta"))
        reply_append(reply, reply_open(reply, PART_REASONING), delta);
    else if (streq(type, "reasoning_summary_part.added") && json_int(event, "summary_index", 0) > 0)
        reply_append(reply, reply_open(reply, PART_REASONING), "\n\n");
    else if (streq(type, "output_item.done"))
        read_item(reply, json_get(event, "item"));
    else if (word_index(WORDS("completed", "incomplete", "failed"), type) >= 0)
        read_ending(reply, type, json_get(event, "response"));
    return true;
}

const struct wire responses_wire = {
    .name = "responses",
    .head = write_head,
    .input = write_input,
    .reply = write_reply,
    .tail = write_tail,
    .event = read_event,
};
