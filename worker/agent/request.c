/*
 * The body is a head, then inputs and replies in turn, then a tail. An input is everything between
 * two replies, merged, because servers want roles to alternate. Only the last input can still grow.
 */
#include "worker/agent/request.h"

#include "worker/agent/conversation.h"
#include "worker/agent/model.h"
#include "worker/agent/prompt.h"
#include "worker/agent/wire/wire.h"

#define BYTES_PER_TOKEN 4

static struct draft {
    struct buf body;
    unsigned model_revision, conversation_revision;
    /* The settled part, which ends with a reply: its items, bytes and bytes of plain text. */
    size_t items, len, text;
    size_t input_end; /* where its last input ends, or 0 */
    /* The same for the input that follows, as it was last encoded. */
    size_t open_items, open_len, open_text;
} draft;

static size_t text_size(const cJSON *item) {
    size_t size = 0;
    JSON_EACH (part, item_parts(item))
        if (!item_is(part, "reasoning"))
            size += strlen(json_text(part, "text")) + strlen(json_text(part, "arguments"));
    return size;
}

static void start_over(void) {
    AUTO_BUF struct buf system = { 0 };
    buf_free(&draft.body);
    draft = (struct draft){ .model_revision = model.revision,
        .conversation_revision = conversation.revision,
        .open_items = SIZE_MAX };
    /* Growing would copy and wipe megabytes, while room that is not used costs nothing. */
    buf_reserve(&draft.body, conversation.replayed_bytes);
    prompt_system(&system);
    model.wire->head(&draft.body, buf_text(&system));
    draft.len = draft.text = draft.body.len;
}

/* Encodes the items from the settled part up to end, unless that is what was last encoded. */
static void encode_input(size_t end) {
    if (draft.open_items == end) {
        buf_truncate(&draft.body, draft.open_len);
        return;
    }
    const cJSON *reply = draft.items ? conversation.item[draft.items - 1] : NULL;
    const cJSON *call = item_find(json_first(item_parts(reply)), "call");
    AUTO_JSON cJSON *said = item_new("user");
    AUTO_JSON cJSON *results = cJSON_CreateArray();
    AUTO_BUF struct buf preamble = { 0 };
    if (reply == NULL)
        prompt_preamble(&preamble);
    if (preamble.len > 0)
        item_add_text(said, "text", preamble.data);

    draft.open_text = draft.text + preamble.len;
    for (size_t i = draft.items; i < end; i++) {
        cJSON *item = conversation.item[i];
        draft.open_text += text_size(item);
        if (item_is(item, "result") && call) {
            AUTO_FREE char *id = wire_call_id(reply, call);
            cJSON *result = cJSON_CreateObject();
            cJSON_AddStringToObject(result, "id", id);
            cJSON_AddBoolToObject(result, "ok", cJSON_IsTrue(json_get(item, "ok")));
            cJSON_AddItemReferenceToObject(result, "parts", item_parts(item));
            cJSON_AddItemToArray(results, result);
            call = item_find(call->next, "call");
            continue;
        }
        JSON_EACH (part, item_parts(item))
            cJSON_AddItemReferenceToArray(item_parts(said), part);
    }
    buf_truncate(&draft.body, draft.len);
    model.wire->input(&draft.body, results, item_parts(said));
    draft.open_items = end;
    draft.open_len = draft.body.len;
}

static void settle_through_reply(size_t index) {
    encode_input(index);
    draft.input_end = draft.body.len;
    model.wire->reply(&draft.body, conversation.item[index]);
    draft.items = index + 1;
    draft.len = draft.body.len;
    draft.text = draft.open_text + text_size(conversation.item[index]);
}

/* Inserts a cache mark in the last block of the input that ends at end, or removes it again. */
static void move_mark(size_t end, bool insert) {
    if (model.wire->cache_mark == NULL || end == 0)
        return;
    struct buf *body = &draft.body;
    size_t len = strlen(model.wire->cache_mark), at = end - strlen(model.wire->input_closing);
    if (insert) {
        buf_reserve(body, len);
        memmove(body->data + at + len, body->data + at, body->len - at);
        memcpy(body->data + at, model.wire->cache_mark, len);
        buf_commit(body, len);
    } else {
        memmove(body->data + at, body->data + at + len, body->len - at - len);
        buf_truncate(body, body->len - len);
    }
}

const struct buf *request_body(void) {
    if (draft.model_revision != model.revision ||
        draft.conversation_revision != conversation.revision)
        start_over();
    move_mark(draft.input_end, false);
    move_mark(draft.open_len, false);

    for (size_t i = draft.items; i < conversation.len; i++)
        if (item_is(conversation.item[i], "reply"))
            settle_through_reply(i);
    encode_input(conversation.len);
    model.wire->tail(&draft.body);

    /* The last mark writes the cache; the one before is where the previous request wrote it. */
    move_mark(draft.open_len, true);
    move_mark(draft.input_end, true);
    return &draft.body;
}

int64_t request_estimate(void) {
    return (int64_t)(draft.open_text / BYTES_PER_TOKEN);
}

void request_side(struct buf *out, const char *system, const char *question) {
    AUTO_JSON cJSON *said = item_new("user"), *results = cJSON_CreateArray();
    item_add_text(said, "text", question);
    model.wire->head(out, system);
    model.wire->input(out, results, item_parts(said));
    model.wire->tail(out);
}
