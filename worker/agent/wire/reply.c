#include "worker/agent/wire/reply.h"

#include <sys/param.h>

#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/model.h"

#define COUNT_LIMIT (1LL << 40)
#define TICKS_PER_DOLLAR 1e10
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define NAME_LIMIT 64

struct part *reply_add(struct reply *reply, enum part_kind kind, int64_t index) {
    struct part *part = xcalloc(1, sizeof(*part));
    *part = (struct part){ .kind = kind, .index = index };
    reply->part = xreallocarray(reply->part, reply->len + 1, sizeof(struct part *));
    reply->part[reply->len++] = part;
    reply->oversized |= reply->len > REPLY_PARTS;
    return part;
}

struct part *reply_add_call(struct reply *reply, const char *id, const char *name) {
    struct part *call = reply_add(reply, PART_CALL, -1);
    call->id = xstrdup(id);
    call->name = xstrdup(name);
    reply_charge(reply, strlen(id) + strlen(name));
    return call;
}

struct part *reply_open(struct reply *reply, enum part_kind kind) {
    for (size_t i = reply->len; i-- > 0;)
        if (reply->part[i]->kind == kind && !reply->part[i]->closed && !reply->part[i]->hidden)
            return reply->part[i];
    return reply_add(reply, kind, -1);
}

void reply_charge(struct reply *reply, size_t size) {
    reply->size += size;
    reply->oversized |= reply->size > (size_t)REPLY_LIMIT_MIB << 20;
}

void reply_append(struct reply *reply, struct part *part, const char *text) {
    reply_charge(reply, strlen(text));
    buf_puts(&part->text, text);
    if (part->kind != PART_CALL && !part->hidden && *text && !reply->oversized)
        display_chunk(part->kind == PART_REASONING, text);
}

void reply_append_arguments(struct reply *reply, struct part *call, const cJSON *arguments) {
    AUTO_BUF struct buf printed = { 0 };
    if (cJSON_IsObject(arguments) && arguments->child)
        json_print(&printed, arguments);
    reply_append(
        reply, call, cJSON_IsString(arguments) ? arguments->valuestring : buf_text(&printed));
}

void reply_keep(struct reply *reply, struct part *part, const cJSON *member) {
    AUTO_BUF struct buf printed = { 0 };
    if (member == NULL || member->string == NULL || cJSON_IsNull(member))
        return;
    json_print(&printed, member);
    reply_charge(reply, strlen(member->string) + printed.len);
    if (part->opaque == NULL)
        part->opaque = cJSON_CreateObject();
    cJSON_DeleteItemFromObjectCaseSensitive(part->opaque, member->string);
    cJSON_AddItemToObject(part->opaque, member->string, cJSON_Duplicate(member, true));
}

void reply_fail(struct reply *reply, const cJSON *error) {
    AUTO_BUF struct buf printed = { 0 };
    json_print(&printed, error);
    xreplace(&reply->error, buf_text(&printed));
}

int64_t reply_count(const cJSON *object, const char *name, int64_t fallback) {
    int64_t count = json_int(object, name, -1);
    return count >= 0 && count < COUNT_LIMIT ? count : fallback;
}

void reply_read_usage(struct reply *reply, const cJSON *json) {
    bool chat = json_get(json, "prompt_tokens") != NULL;
    int64_t input = reply_count(json, chat ? "prompt_tokens" : "input_tokens", 0);
    if (input == 0)
        return;
    const cJSON *inputs = json_get(json, chat ? "prompt_tokens_details" : "input_tokens_details");
    const cJSON *outputs =
        json_get(json, chat ? "completion_tokens_details" : "output_tokens_details");
    const cJSON *dollars = json_get(json, "cost");
    struct usage *usage = &reply->usage;

    int64_t cached = reply_count(json, "prompt_cache_hit_tokens", 0);
    cached = reply_count(inputs, "cached_tokens", reply_count(json, "cached_tokens", cached));
    usage->cached = MIN(cached, input);
    usage->fresh = input - usage->cached;
    usage->reasoning = reply_count(outputs, "reasoning_tokens", 0);
    /* Some servers count reasoning in the total alone. */
    usage->output = MAX(reply_count(json, chat ? "completion_tokens" : "output_tokens", 0),
        reply_count(json, "total_tokens", 0) - input);
    int64_t ticks = reply_count(json, "cost_in_usd_ticks", -1);
    if (cJSON_IsNumber(dollars) && dollars->valuedouble >= 0 &&
        dollars->valuedouble * TICKS_PER_DOLLAR < (double)COUNT_LIMIT)
        ticks = (int64_t)((dollars->valuedouble * 2 * TICKS_PER_DOLLAR + 1) / 2);
    usage->priced = ticks >= 0;
    usage->cost_ticks = MAX(ticks, 0);
}

int64_t reply_estimate(const struct reply *reply) {
    return (int64_t)(reply->size + 3) / 4;
}

/* Only well-formed arguments are ever sent back, since servers parse them again. */
static void record_arguments(cJSON *call, const struct buf *source) {
    AUTO_BUF struct buf printed = { 0 };
    const char *text = text_is_blank(buf_text(source)) ? "{}" : source->data;
    size_t offset = 0;
    AUTO_JSON cJSON *arguments = json_parse(text, strlen(text), &offset);
    AUTO_FREE char *fault = NULL;
    if (strstr(text, JSON_NUL))
        fail(&fault, "they hold a NUL character");
    else if (arguments == NULL)
        fail(&fault, "they are not valid JSON, at byte %zu of %zu: %.80s", offset, source->len,
            text + (offset > 40 ? offset - 40 : 0));
    else if (!cJSON_IsObject(arguments))
        fail(&fault, "they must be a JSON object");
    else
        json_print(&printed, arguments);
    cJSON_AddStringToObject(call, "arguments", fault ? "{}" : printed.data);
    if (fault)
        cJSON_AddStringToObject(call, "fault", fault);
}

static bool has_own_id(const struct reply *reply, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (streq(reply->part[i]->id, reply->part[index]->id))
            return false;
    return !is_empty(reply->part[index]->id);
}

static cJSON *record_call(cJSON *record, const struct reply *reply, size_t index, int64_t id) {
    const struct part *part = reply->part[index];
    /* No tool has a name that this changes, and a server would refuse it ever after. */
    AUTO_FREE char *name = xstrndup(is_empty(part->name) ? "unnamed" : part->name, NAME_LIMIT);
    for (char *at = name; *(at += strspn(at, NAME_CHARACTERS));)
        *at = '-';
    cJSON *call = item_add_part(record, "call");
    cJSON_AddNumberToObject(call, "id", (double)id);
    if (has_own_id(reply, index))
        cJSON_AddStringToObject(call, "wire_id", part->id);
    cJSON_AddStringToObject(call, "name", name);
    record_arguments(call, &part->text);
    return call;
}

cJSON *reply_record(const struct reply *reply, bool whole) {
    cJSON *record = item_new("reply");
    int64_t id = conversation.last_call;
    cJSON_AddStringToObject(record, "source", model.source);
    cJSON_AddStringToObject(record, "model", model.id);
    for (size_t i = 0; i < reply->len; i++) {
        const struct part *part = reply->part[i];
        cJSON *json = NULL;
        if (part->kind != PART_CALL)
            json = item_add_text(record, part->kind == PART_TEXT ? "text" : "reasoning",
                part->hidden ? "" : buf_text(&part->text));
        else if (whole)
            json = record_call(record, reply, i, ++id);
        if (whole && part->opaque)
            cJSON_AddItemToObject(json, "opaque", cJSON_Duplicate(part->opaque, true));
    }
    return record;
}

void reply_free(struct reply *reply) {
    for (size_t i = 0; i < reply->len; i++) {
        struct part *part = reply->part[i];
        buf_free(&part->text);
        buf_free(&part->signature);
        free(part->id);
        free(part->name);
        cJSON_Delete(part->opaque);
        free(part);
    }
    sse_free(&reply->sse);
    free(reply->part);
    free(reply->error);
    free(reply->request_id);
    *reply = (struct reply){ 0 };
}
