#include "worker/agent/wire/wire.h"

#include <math.h>

#include "worker/agent/agent.h"
#include "worker/agent/emit.h"
#include "worker/agent/model.h"
#include "worker/agent/toolbox.h"
#include "worker/agent/web.h"

#define ALPHANUMERICS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define SHORT_ID 9

struct decoder {
    const struct wire *wire;
    struct reply *reply;
};

const struct wire *wire_find(const char *name) {
    static const struct wire *const wires[] = { &chat_wire, &responses_wire, &messages_wire };
    for (size_t i = 0; i < NITEMS(wires); i++)
        if (is_empty(name) || streq(wires[i]->name, name))
            return wires[i];
    return NULL;
}

static void on_event(void *context, const char *name, const struct buf *data) {
    const struct decoder *decoder = context;
    struct reply *reply = decoder->reply;
    if (reply->ended || reply->error || reply->oversized)
        return;
    if (streq(data->data, "[DONE]")) {
        /* The other protocols have a last event of their own, and it has not come. */
        reply->ended = decoder->wire == &chat_wire;
        return;
    }
    AUTO_JSON cJSON *event = json_parse(data->data, data->len, NULL);
    const char *type = json_string(event, "type") ? json_string(event, "type") : name;
    const cJSON *error = json_get(event, "error");
    if (web_side_tool())
        web_note_event(event);
    if (streq(type, "error") || streq(name, "error") ||
        streq(json_string(event, "object"), "error") || json_first(error) ||
        !is_empty(cJSON_GetStringValue(error)))
        xreplace(&reply->error, data->data);
    else if (event)
        reply->events += decoder->wire->event(reply, type, event);
    else if (*name == '\0' || has_prefix(data->data, "{"))
        /* Passing over it would lose a piece of the text, or of a call's arguments. */
        xreplace(&reply->error, "an event of the stream is not valid JSON");
}

bool wire_feed(const struct wire *wire, struct reply *reply, struct bytes data) {
    reply->streamed += data.len;
    if (reply->streamed > (size_t)REPLY_STREAM_LIMIT_MIB << 20 ||
        !sse_feed(&reply->sse, data, on_event, &(struct decoder){ wire, reply }))
        reply->oversized = true;
    return !reply->oversized;
}

void wire_feed_end(const struct wire *wire, struct reply *reply) {
    /* Not every server ends its last event with a blank line. */
    wire_feed(wire, reply, (struct bytes){ "\n\n", 2 });
    if (wire->finish)
        wire->finish(reply);
}

char *wire_call_id(const cJSON *reply, const cJSON *call) {
    const char *id = json_text(call, "wire_id");
    bool fits = !(model.quirks & QUIRK_SHORT_IDS) ||
        (strlen(id) == SHORT_ID && strspn(id, ALPHANUMERICS) == SHORT_ID);
    if (*id && fits && streq(json_string(reply, "source"), model.source))
        return xstrdup(id);
    /* Nine alphanumerics suit every service. */
    return xasprintf("k%08jd", json_int(call, "id", 0));
}

const cJSON *wire_opaque(const cJSON *reply, const cJSON *part) {
    bool own = streq(json_string(reply, "source"), model.source) &&
        streq(json_string(reply, "model"), model.id);
    return own ? json_get(part, "opaque") : NULL;
}

void wire_data_url(struct buf *out, const cJSON *image) {
    AUTO_FREE char *url =
        xasprintf("data:%s;base64,%s", json_text(image, "mime"), json_text(image, "data"));
    emit(out, "%s", url);
}

void wire_tools(struct buf *out, const char *prefix, const char *schema_name, const char *suffix) {
    if (web_side_tool())
        buf_printf(out, ",\"tools\":[%s]", web_side_tool());
    if (agent.on_the_side || toolbox_next(NULL) == NULL)
        return;
    emit(out, ",'tools':[");
    for (const struct tool_spec *spec = NULL; (spec = toolbox_next(spec));) {
        emit(out, ",");
        buf_puts(out, prefix);
        emit(out, "'name':%s,'description':%s,%s:", spec->name, spec->description, schema_name);
        toolbox_schema(out, spec);
        buf_puts(out, suffix);
    }
    emit(out, "]");
}

void wire_sampling(struct buf *out) {
    static const char *const names[] = { "temperature", "top_p" };
    for (size_t i = 0; i < NITEMS(names); i++) {
        const char *text = pairs_text(&model.settings, names[i]);
        char *end = NULL;
        double value = strtod(text, &end);
        if (end != text && isfinite(value))
            buf_printf(out, ",\"%s\":%g", names[i], value);
    }
}

void wire_output_limit(struct buf *out, const char *name) {
    int64_t limit = pairs_num(&model.settings, "max_completion_tokens", 0);
    if (limit > 0)
        emit(out, ",%s:%jd", name, limit);
}

void wire_cache_key(struct buf *out) {
    if (model.quirks & QUIRK_CACHE_KEY)
        emit(out, ",'prompt_cache_key':%s", pairs_text(&agent.setup, "session"));
}
