/*
 * What must not depend on the model's summary is carried over word for word: the person's prompts,
 * the plan, the to-do list and the latest exchanges. Each has its share of the room that the system
 * prompt leaves, so that together they fit.
 */
#include "worker/agent/compact.h"

#include <sys/param.h>

#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"
#include "worker/agent/display.h"
#include "worker/agent/emit.h"
#include "worker/agent/gauge.h"
#include "worker/agent/memory.h"
#include "worker/agent/model.h"
#include "worker/agent/prune.h"
#include "worker/agent/summary.h"

#define DEFAULT_THRESHOLD_PERCENT 85
#define LEAST_ROOM 1000
#define TAIL_MOST 20000
#define PROMPTS_MOST 20000
#define SUMMARY_MOST 4000
#define LEAST_PROMPT_BYTES 200

enum cause { BY_PERSON, BY_THRESHOLD, BY_OVERFLOW };

/* The items from start on stay, with each text of a result cut to clip bytes unless that is 0. */
struct cut {
    size_t start, clip;
};

/* A server has refused this many tokens for this model, whatever the configuration says. */
static int64_t refused;
static char *refused_model;
/* After a failure, the next attempt waits until the conversation has grown to this. */
static int64_t retry_at;

static int64_t window(void) {
    return streq(refused_model, model.id) ? MIN(refused, model_window()) : model_window();
}

static int64_t threshold(int64_t size) {
    return size * pairs_num(&agent.setup, "compact_percent", DEFAULT_THRESHOLD_PERCENT) / 100;
}

static int64_t weigh(size_t start, size_t end) {
    int64_t tokens = 0;
    while (start < end)
        tokens += gauge_item(conversation.item[start++]);
    return tokens;
}

/* A result always stays with its call, so a cut falls only before a prompt or a reply. */
static bool begins_exchange(size_t index) {
    return item_is(conversation.item[index], "user") || item_is(conversation.item[index], "reply");
}

/* The last exchange stays if it possibly can, because the model has not seen its end yet. */
static struct cut choose_cut(int64_t room) {
    size_t end = conversation.len, last = end - 1;
    size_t first = item_is(conversation.item[0], "compaction");
    int64_t allowed = MIN(MIN(room / 5, TAIL_MOST), weigh(first, end) / 2), kept = 0;
    while (last > 0 && !begins_exchange(last))
        last--;
    struct cut cut = { last };
    for (size_t i = end; i-- > 0 && (kept += gauge_item(conversation.item[i])) <= allowed;)
        if (begins_exchange(i))
            cut.start = i;
    if (!item_is(conversation.item[last], "reply") || weigh(last, end) <= room / 3)
        return cut;
    int64_t left = room / 3 - gauge_item(conversation.item[last]);
    cut.clip = gauge_bytes(left) / MAX(end - last - 1, 1);
    return cut.clip < LEAST_PROMPT_BYTES ? (struct cut){ end } : cut;
}

static size_t count_prompts(size_t start, size_t end) {
    size_t count = 0;
    while (start < end)
        count += item_is(conversation.item[start++], "user");
    return count;
}

static bool gains(struct cut cut) {
    for (size_t i = 0; i < cut.start; i++)
        if (begins_exchange(i))
            return true;
    return cut.clip > 0;
}

/* The latest prompt comes first in its claim on the room, then the first, then the rest. */
static void add_prompts(struct buf *out, size_t count, size_t room) {
    char *const *prompt = conversation.prompts.item;
    if (count == 0)
        return;
    size_t first = count > 1 ? MIN(strlen(prompt[0]), room / 2) : 0, from = count - 1;
    size_t last = MIN(strlen(prompt[from]), room - first), left = room - first - last;
    while (from > 1 && strlen(prompt[from - 1]) + LEAST_PROMPT_BYTES <= left)
        left -= strlen(prompt[--from]) + LEAST_PROMPT_BYTES;
    buf_puts(out, "\nWhat the user said, oldest first:\n");
    for (size_t i = 0; i < count; i = MAX(i + 1, from)) {
        buf_puts(out, "<user_message>\n");
        text_clip(out, prompt[i], i == count - 1 ? last : i == 0 ? first + left : SIZE_MAX);
        buf_puts(out, "\n</user_message>\n");
        if (i == 0 && from > 1)
            buf_printf(out, "(%zu more messages are in the summary only.)\n", from - 1);
    }
}

static void add_section(struct buf *out, const char *tag, const char *text, size_t limit) {
    if (*text == '\0')
        return;
    buf_printf(out, "\n<%s>\n", tag);
    text_clip(out, text, limit);
    buf_printf(out, "\n</%s>\n", tag);
}

static void record(struct cut cut, int64_t room, const char *summary, enum cause cause) {
    AUTO_BUF struct buf text = { 0 };
    buf_puts(&text,
        "<compacted>\nThe conversation so far was compacted to fit the context window. Go on "
        "from where it stood. Read a file again before you rely on its exact contents.\n");
    add_prompts(&text, conversation.prompts.len - count_prompts(cut.start, conversation.len),
        gauge_bytes(MIN(room / 5, PROMPTS_MOST)));
    add_section(&text, "summary", summary, SIZE_MAX);
    add_section(&text, "plan", conversation_state("plan"), gauge_bytes(room / 6));
    add_section(&text, "todo_list", conversation_state("todos"), gauge_bytes(room / 10));
    buf_puts(&text, "</compacted>");

    cJSON *json = item_new("compaction");
    item_add_text(json, "text", text.data);
    cJSON_AddStringToObject(json, "summary", summary);
    cJSON_AddNumberToObject(json, "keep", (double)(conversation.len - cut.start));
    cJSON_AddNumberToObject(json, "clip", (double)cut.clip);
    cJSON_AddBoolToObject(json, "manual", cause == BY_PERSON);
    conversation_add(json);
}

static void announce(const char *status, const char *trigger, int64_t before, const char *error) {
    AUTO_BUF struct buf update = { 0 };
    bool completed = streq(status, "completed");
    emit(&update, "{'sessionUpdate':'_compaction','status':%s,'trigger':%s,'tokensBefore':%jd",
        status, trigger, before);
    if (completed)
        emit(&update, ",'tokensAfter':%jd", gauge_used());
    if (error)
        emit(&update, ",'error':%s", error);
    emit(&update, ",'contextWindow':%jd}", model_window());
    chan_send(agent.supervisor, AGENT_DISPLAY, NUM(DISPLAY_SHOW | (completed ? DISPLAY_KEEP : 0)),
        BUF(&update));
    if (completed)
        display_usage(gauge_used(), model_window());
}

/* Without a fault or a cancellation, false means that there is nothing to gain. */
static bool compact(enum cause cause, int64_t size, const char *focus, struct fault *fault) {
    const char *trigger = cause == BY_PERSON ? "manual" : "auto";
    int64_t before = gauge_used(), room = MAX(threshold(size) - gauge_fixed(), LEAST_ROOM);
    if (conversation.len == 0)
        return false;
    struct cut cut = cause == BY_PERSON ? (struct cut){ conversation.len } : choose_cut(room);
    if (!gains(cut))
        return false;

    AUTO_BUF struct buf summary = { 0 };
    struct summary_order order = { cut.start, focus, size,
        gauge_bytes(MIN(room / 6, SUMMARY_MOST)) };
    announce("started", trigger, before, NULL);
    agent_run_compaction_hooks(false, trigger, focus);
    memory_before_compaction(cut.start);
    if (agent.cancelled || !summary_write(order, &summary, fault)) {
        announce(agent.cancelled ? "cancelled" : "failed", trigger, before, fault->message);
        return false;
    }
    record(cut, room, buf_text(&summary), cause);
    memory_after_compaction(cut.start);
    retry_at = 0;
    announce("completed", trigger, before, NULL);
    agent_run_compaction_hooks(true, trigger, focus);
    return true;
}

void compact_if_full(void) {
    AUTO_FAULT struct fault fault = { 0 };
    if (!model_refresh(&fault.message))
        return;
    prune_if_worthwhile(gauge_used(), window());
    int64_t used = gauge_used(), limit = threshold(window());
    memory_note_fullness(used, limit);
    /* With next to no room, every request would be preceded by a summary. */
    if (used < MAX(limit, retry_at) || limit - gauge_fixed() < LEAST_ROOM)
        return;
    if (!compact(BY_THRESHOLD, window(), "", &fault) && fault.message)
        retry_at = used + window() / 20;
}

bool compact_after_overflow(struct fault *fault) {
    AUTO_FAULT struct fault own = { 0 };
    int64_t size = MIN(window(), gauge_used());
    if (!compact(BY_OVERFLOW, size, "", &own))
        return false;
    /* An empty answer is too weak a sign to shrink the window for good. */
    if (fault->body) {
        refused = size;
        xreplace(&refused_model, model.id);
    }
    fault_clear(fault);
    return true;
}

const char *compact_command(const char *focus, struct fault *fault) {
    if (!model_refresh(&fault->message))
        return "Error";
    if (compact(BY_PERSON, window(), focus, fault))
        return "EndTurn";
    if (agent.cancelled || fault->message)
        return agent.cancelled ? "Cancelled" : "Error";
    display_note("There is nothing to compact.");
    return "EndTurn";
}
