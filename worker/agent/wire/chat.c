/* Writing a Chat Completions request. */
#include "worker/agent/wire/chat.h"

#include "worker/agent/conversation.h"
#include "worker/agent/emit.h"
#include "worker/agent/model.h"
#include "worker/agent/wire/wire.h"

/* What Google accepts in place of a signature, on a call that another model made. */
#define NO_SIGNATURE "skip_thought_signature_validator"

static void write_head(struct buf *out, const char *system) {
    emit(out, "{'model':%s,'stream':true", model.id);
    wire_tools(out, "{\"type\":\"function\",\"function\":{", "parameters", "}}");
    emit(out, ",'messages':[");
    if (!text_is_blank(system))
        emit(out, "{'role':'system','content':%s}", system);
}

static void write_filler_reasoning(struct buf *out) {
    const char *filler = model.dialect->reasoning_filler;
    if (model.quirks & QUIRK_ALWAYS_REASONING)
        emit(out, ",'reasoning_content':%s", filler ? filler : "(none)");
}

/* Plain text goes as a string, which even the simplest server takes. */
static void write_user(struct buf *out, const cJSON *parts) {
    if (item_find(json_first(parts), "image") == NULL) {
        AUTO_BUF struct buf text = { 0 };
        item_join(&text, parts, "text", "\n\n");
        emit(out, ",{'role':'user','content':%s}", buf_text(&text));
        return;
    }
    emit(out, ",{'role':'user','content':[");
    JSON_EACH (part, parts) {
        if (!item_is(part, "image")) {
            emit(out, ",{'type':'text','text':%s}", json_text(part, "text"));
            continue;
        }
        emit(out, ",{'type':'image_url','image_url':{'url':");
        wire_data_url(out, part);
        emit(out, "}}");
    }
    emit(out, "]}");
}

static void write_input(struct buf *out, const cJSON *results, const cJSON *parts) {
    AUTO_JSON cJSON *user = item_new("user");
    JSON_EACH (result, results) {
        AUTO_BUF struct buf text = { 0 };
        item_join(&text, item_parts(result), "text", "\n");
        emit(out, ",{'role':'tool','tool_call_id':%s,'content':%s}", json_text(result, "id"),
            buf_text(&text));
        /* Only a user message can hold an image. */
        JSON_EACH (part, item_parts(result)) {
            if (!item_is(part, "image"))
                continue;
            AUTO_FREE char *label =
                xasprintf("The image from tool call %s:", json_text(result, "id"));
            item_add_text(user, "text", label);
            cJSON_AddItemReferenceToArray(item_parts(user), part);
        }
    }
    JSON_EACH (part, parts)
        cJSON_AddItemReferenceToArray(item_parts(user), part);
    if (json_first(item_parts(user)) == NULL)
        return;
    /* Mistral, and many chat templates, refuse a user message straight after a result. */
    if (json_first(results)) {
        emit(out, ",{'role':'assistant','content':'(waiting for input)'");
        write_filler_reasoning(out);
        emit(out, "}");
    }
    write_user(out, item_parts(user));
}

static void write_content_and_reasoning(struct buf *out, const cJSON *reply) {
    AUTO_BUF struct buf text = { 0 }, details = { 0 };
    const char *field = NULL, *thought = NULL;
    item_join(&text, item_parts(reply), "text", "");
    buf_putc(&details, '[');
    JSON_EACH (part, item_parts(reply)) {
        const cJSON *opaque = item_is(part, "reasoning") ? wire_opaque(reply, part) : NULL;
        if (json_get(opaque, "detail"))
            emit(&details, ",%p", json_get(opaque, "detail"));
        if (json_string(opaque, "field")) {
            field = json_string(opaque, "field");
            thought = json_text(part, "text");
        }
    }

    if (streq(field, "content")) {
        emit(
            out, ",'content':[{'type':'thinking','thinking':[{'type':'text','text':%s}]}", thought);
        if (text.len > 0)
            emit(out, ",{'type':'text','text':%s}", text.data);
        emit(out, "]");
        return;
    }
    if (text_is_blank(buf_text(&text)))
        emit(out, ",'content':null");
    else
        emit(out, ",'content':%s", text.data);
    if (details.len > 1)
        buf_printf(out, ",\"reasoning_details\":%s]", details.data);
    else if (field)
        emit(out, ",%s:%s", field, thought);
    if (!streq(field, "reasoning_content"))
        write_filler_reasoning(out);
}

static void write_reply(struct buf *out, const cJSON *reply) {
    const cJSON *first = item_find(json_first(item_parts(reply)), "call");
    emit(out, ",{'role':'assistant'");
    write_content_and_reasoning(out, reply);
    if (first)
        emit(out, ",'tool_calls':[");
    for (const cJSON *call = first; call; call = item_find(call->next, "call")) {
        AUTO_FREE char *id = wire_call_id(reply, call);
        const cJSON *opaque = wire_opaque(reply, call);
        emit(out, ",{'id':%s,'type':'function','function':{'name':%s,'arguments':%s}", id,
            json_text(call, "name"), json_text(call, "arguments"));
        emit_members(out, opaque);
        if (opaque == NULL && call == first && (model.quirks & QUIRK_SIGNED_CALLS))
            emit(out, ",'extra_content':{'google':{'thought_signature':%s}}", NO_SIGNATURE);
        emit(out, "}");
    }
    buf_puts(out, first ? "]}" : "}");
}

static void write_effort(struct buf *out, const char *effort) {
    if (model.dialect->effort_field == EFFORT_AS_OBJECT)
        emit(out, ",'reasoning':{'effort':%s}", effort);
    else if (model.dialect->effort_field == EFFORT_AS_SWITCH)
        emit(out, ",'thinking':{'type':%s}", model.effort == EFFORT_NONE ? "disabled" : "enabled");
    else
        emit(out, ",'reasoning_effort':%s", effort);
}

static void write_tail(struct buf *out) {
    emit(out, "]");
    if (!(model.quirks & QUIRK_NO_USAGE_OPTION))
        emit(out, ",'stream_options':{'include_usage':true}");
    if ((model.quirks & QUIRK_CACHE_CONTROL) && has_prefix(model.id, "anthropic/"))
        emit(out, ",'cache_control':{'type':'ephemeral'}");
    if (model_effort())
        write_effort(out, model_effort());
    wire_output_limit(
        out, model.quirks & QUIRK_COMPLETION_TOKENS ? "max_completion_tokens" : "max_tokens");
    wire_sampling(out);
    wire_cache_key(out);
    emit(out, "}");
}

const struct wire chat_wire = {
    .name = "chat_completions",
    .head = write_head,
    .input = write_input,
    .reply = write_reply,
    .tail = write_tail,
    .event = chat_event,
    .finish = chat_finish,
};
