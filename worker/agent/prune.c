/*
 * Changing an old message costs the provider's cache of all that follows it. So nothing is pruned
 * until the window is half full, and then only in steps that free a good part of it.
 */
#include "worker/agent/prune.h"

#include <sys/param.h>

#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"

#define PRUNING "compaction.pruning."
#define LEAST_GAIN_PERCENT 5
/* A low guess, so that the fill is not taken for less than it is. */
#define BYTES_PER_TOKEN 4
/* A result this short may be the person's answer. It is also more than any mark that is added. */
#define SHORT_BYTES 500

static const char cleared[] = "[This old result was cleared to free the context window.]";

/* Returns false if the text is to stay as it is. */
static bool shorten(const cJSON *record, size_t index, const char *text, struct buf *out) {
    size_t len = strlen(text), head = (size_t)json_int(record, "head", 0),
           tail = (size_t)json_int(record, "tail", 0);
    if (len > SHORT_BYTES && (int64_t)index < json_int(record, "clear", 0))
        buf_puts(out, cleared);
    else if (len > MAX((size_t)json_int(record, "over", 0), head + tail + SHORT_BYTES))
        text_keep_ends(out, text, head, tail);
    return out->len > 0;
}

/* Returns the tokens that it frees, or would. */
static int64_t prune(const cJSON *record, bool really) {
    size_t freed = 0, end = (size_t)json_int(record, "trim", 0);
    for (size_t i = 0; i < end; i++) {
        if (!item_is(conversation.item[i], "result"))
            continue;
        JSON_EACH (part, item_parts(conversation.item[i])) {
            AUTO_BUF struct buf text = { 0 };
            if (!shorten(record, i, json_text(part, "text"), &text))
                continue;
            freed += strlen(json_text(part, "text")) - text.len;
            if (really)
                cJSON_ReplaceItemInObject(part, "text", cJSON_CreateString(text.data));
        }
    }
    return (int64_t)(freed / BYTES_PER_TOKEN);
}

bool prune_apply(const cJSON *record) {
    if ((size_t)json_int(record, "trim", -1) > conversation.len)
        return false;
    int64_t freed = prune(record, true);
    for (size_t i = 0; i < conversation.len; i++) {
        cJSON *counted = json_get(conversation.item[i], "context");
        if (counted)
            cJSON_SetNumberValue(counted, counted->valuedouble - (double)freed);
    }
    conversation.revision++;
    return true;
}

/* The number of items that come before that many of the latest prompts. */
static double items_before(int64_t turns) {
    size_t index = conversation.len;
    while (index > 0 && turns > 0)
        turns -= item_is(conversation.item[--index], "user");
    return (double)index;
}

void prune_if_worthwhile(int64_t used, int64_t window) {
    const struct strv *settings = &agent.settings;
    if (used < window / 2 || streq(pairs_get(settings, PRUNING "enabled"), "false"))
        return;
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "type", "prune");
    cJSON_AddNumberToObject(
        record, "trim", items_before(pairs_num(settings, PRUNING "keep_last_n_turns", 3)));
    cJSON_AddNumberToObject(
        record, "clear", items_before(pairs_num(settings, PRUNING "hard_clear_age_turns", 10)));
    cJSON_AddNumberToObject(
        record, "over", (double)pairs_num(settings, PRUNING "soft_trim_threshold", 4000));
    cJSON_AddNumberToObject(
        record, "head", (double)pairs_num(settings, PRUNING "soft_trim_head", 1500));
    cJSON_AddNumberToObject(
        record, "tail", (double)pairs_num(settings, PRUNING "soft_trim_tail", 1500));
    if (prune(record, false) > window * LEAST_GAIN_PERCENT / 100)
        conversation_add(record);
    else
        cJSON_Delete(record);
}
