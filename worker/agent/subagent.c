#include "worker/agent/subagent.h"

#include <sys/param.h>

#include "lib/tool.h"
#include "worker/agent/agent.h"
#include "worker/agent/content.h"
#include "worker/agent/conversation.h"
#include "worker/agent/emit.h"

#define REPORT_LIMIT 60000
#define COUNT_LIMIT (INT64_C(1) << 50)

static const char duty[] =
    "\n# You are a subagent\n"
    "Another agent gave you one task, and sees only your last message. Do the task, then make that "
    "message a complete report: what you found or changed, with paths, and what is left.\n";

static struct strv usages; /* since the last turn's end */

static bool is_subagent(void) {
    return pairs_get(&agent.setup, "subagent") != NULL;
}

static int64_t count_of(const cJSON *usage, const char *name) {
    return MAX(0, MIN(strtoll(json_text(usage, name), NULL, 10), COUNT_LIMIT));
}

void subagent_note_usage(const char *usage) {
    AUTO_JSON cJSON *json = json_parse(usage, strlen(usage), NULL);
    agent.tokens_spent += count_of(json, "input_tokens") + count_of(json, "output_tokens");
    strv_add(&usages, usage);
}

static const cJSON *last_item(void) {
    return conversation.len > 0 ? conversation.item[conversation.len - 1] : NULL;
}

bool subagent_take_task(void) {
    const char *task = pairs_get(&agent.setup, "spawn.prompt");
    const struct strv *earlier = &conversation.prompts;
    AUTO_BUF struct buf blocks = { 0 };
    AUTO_FREE char *cause = NULL;
    /* An agent that was restarted finds it in the journal, unanswered. */
    if (task == NULL ||
        (earlier->len > 0 && streq(earlier->item[earlier->len - 1], task) &&
            !item_is(last_item(), "reply")))
        return false;
    emit(&blocks, "[{'type':'text','text':%s}]", task);
    return content_submit(&blocks, &cause);
}

void subagent_add_role(struct buf *system) {
    const char *role = pairs_text(&agent.setup, "role");
    buf_puts(system, is_subagent() ? duty : "");
    if (!text_is_blank(role))
        buf_printf(system, "\n# Your role\n%s\n", role + strspn(role, "\n"));
}

static void add_quoted(struct buf *out, const char *text) {
    buf_putc(out, '\'');
    for (; *text; text++)
        if (*text == '\'')
            buf_puts(out, "'\\''");
        else
            buf_putc(out, *text);
    buf_putc(out, '\'');
}

/* The sandbox stays the parent's, so the directory is only where calls start from. */
void subagent_place_call(const char *name, struct strv *arguments) {
    const char *place = pairs_get(&agent.setup, "spawn.place");
    const struct tool *tool = tool_find(name);
    if (place == NULL || tool == NULL || tool->kind > TOOL_EDIT)
        return;
    const char *subject = pairs_text(arguments, tool->subject);
    AUTO_BUF struct buf placed = { 0 };
    if (tool->kind == TOOL_SHELL) {
        buf_puts(&placed, "cd ");
        add_quoted(&placed, place);
        buf_putc(&placed, '\n');
    } else if (*subject != '/' && *subject != '~') {
        buf_printf(&placed, "%s/", place);
    }
    buf_puts(&placed, subject);
    pairs_set(arguments, tool->subject, buf_text(&placed));
}

static void add_report(const char *stop, const char *error, struct strv *spend) {
    AUTO_JSON cJSON *json = json_from_pairs(spend);
    AUTO_BUF struct buf usage = { 0 }, answer = { 0 }, report = { 0 };
    bool completed = streq(stop, "EndTurn");
    json_print(&usage, json);
    if (item_is(last_item(), "reply"))
        item_join(&answer, item_parts(last_item()), "text", "");
    buf_printf(&report, "subagent %s\n", pairs_text(&agent.setup, "session"));
    if (!completed)
        buf_printf(&report, "It did not finish: %s\n", error ? error : stop);
    text_clip(&report, buf_text(&answer), REPORT_LIMIT);
    strv_add_all(spend,
        WORDS("usage", buf_text(&usage), "report", buf_text(&report), "description",
            pairs_text(&agent.setup, "spawn.description"), completed ? "completed" : NULL, "true"));
}

static void add_count(struct strv *spend, const cJSON *usage, const char *name) {
    AUTO_FREE char *sum = xasprintf("%jd", pairs_num(spend, name, 0) + count_of(usage, name));
    pairs_set(spend, name, sum);
}

static void add_usage(struct strv *spend, const char *text) {
    AUTO_JSON cJSON *usage = json_parse(text, strlen(text), NULL);
    bool priced = json_string(usage, "cost_ticks");
    if (usage && count_of(usage, "rounds") == 0)
        return;
    pairs_add(spend, usage ? "subagent" : "incomplete", usage ? text : "1");
    for (const char *const *name =
             WORDS("input_tokens", "cache_read_tokens", "output_tokens", "reasoning_tokens");
         *name; name++)
        add_count(spend, usage, *name);
    if (json_string(usage, "estimated"))
        pairs_set(spend, "estimated", "1");
    if (json_string(usage, "cost_is_partial") || priced != (pairs_get(spend, "cost_ticks") != NULL))
        pairs_set(spend, "cost_is_partial", "1");
    if (priced)
        add_count(spend, usage, "cost_ticks");
}

void subagent_end_turn(const char *stop, const char *error, struct strv *spend) {
    if (is_subagent())
        add_report(stop, error, spend);
    STRV_EACH (usage, &usages)
        add_usage(spend, usage);
    strv_free(&usages);
}
