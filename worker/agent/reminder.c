#include "worker/agent/reminder.h"

#include "worker/agent/agent.h"
#include "worker/agent/conversation.h"
#include "worker/agent/goal.h"
#include "worker/agent/mcp.h"
#include "worker/agent/toolbox.h"

static const char planning[] =
    "Plan mode is on, and only the user can end it. The sandbox lets no tool change the workspace, "
    "so do not try; /tmp is yours for experiments. Read the code that matters, settle open "
    "questions, and work out one approach. The plan is Markdown: why the change is wanted, the "
    "steps, the files to change, existing code to reuse, and how to verify the result. ";

static cJSON *reminder_new(const char *text) {
    AUTO_FREE char *inside = reminder_disarm(text),
                   *marked = xasprintf("<kigi>\n%s\n</kigi>", inside);
    cJSON *record = item_new("reminder");
    item_add_text(record, "text", marked);
    return record;
}

void reminder_add(const char *text) {
    conversation_add(reminder_new(text));
}

char *reminder_disarm(const char *text) {
    struct buf out = { 0 };
    for (const char *tag; (tag = strchr(text, '<')); text = tag + 1) {
        bool ours = strncasecmp(tag + 1 + (tag[1] == '/'), "kigi", strlen("kigi")) == 0;
        buf_add(&out, text, (size_t)(tag - text));
        buf_puts(&out, ours ? "&lt;" : "<");
    }
    buf_puts(&out, text);
    return buf_take(&out);
}

void reminder_quote(struct buf *out, const char *text) {
    while (*text) {
        size_t len = strcspn(text, "\r\n");
        buf_printf(out, "> %.*s\n", (int)len, text);
        text += len + (has_prefix(text + len, "\r\n") ? 2 : text[len] != '\0');
    }
}

bool reminder_is_planning(void) {
    return streq(pairs_get(&agent.sandbox, "planning"), "true");
}

/* Each replaces the one before on its topic, and over is what to say when nothing holds. */
static void stand(const char *topic, const char *text, const char *over) {
    if (streq(pairs_text(&conversation.standing, topic), text))
        return;
    cJSON *record = reminder_new(*text ? text : over);
    cJSON_AddStringToObject(record, "topic", topic);
    cJSON_AddStringToObject(record, "holds", text);
    conversation_add(record);
}

void reminder_refresh(void) {
    AUTO_BUF struct buf plan = { 0 }, goal = { 0 };
    if (reminder_is_planning() && pairs_get(&agent.setup, "role") &&
        !toolbox_is_allowed("exit_plan_mode"))
        buf_puts(&plan, "The sandbox lets no tool of yours change the workspace; /tmp is yours.");
    else if (reminder_is_planning())
        buf_printf(&plan, "%s%s", planning,
            toolbox_find("exit_plan_mode") ? "Hand it in with exit_plan_mode."
                                           : "Give it as your answer.");
    goal_describe(&goal);
    AUTO_BUF struct buf servers = { 0 };
    mcp_describe(&servers);
    stand("mcp", buf_text(&servers), "No MCP server is available any more.");
    stand("plan", buf_text(&plan), "Plan mode is over: tools can change the workspace again.");
    stand("goal", buf_text(&goal), "The goal is no longer in force. Do only what the user asks.");
    PAIRS_EACH (path, text, &agent.deeper_rules) {
        AUTO_FREE char *rules = xasprintf("These project rules hold where you are now working, "
                                          "over those further up.\n<rules path=\"%s\">\n%s</rules>",
            path, text);
        stand(path, rules, "");
    }
    strv_free(&agent.deeper_rules);
}

void reminder_note_result(const cJSON *call, const cJSON *result) {
    const char *source = json_text(call, "arguments");
    if (!streq(json_string(call, "name"), "exit_plan_mode"))
        return;
    AUTO_JSON cJSON *arguments = json_parse(source, strlen(source), NULL);
    AUTO_BUF struct buf text = { 0 };
    if (json_string(arguments, "plan") == NULL ||
        !(cJSON_IsTrue(json_get(result, "ok")) || reminder_is_planning()))
        return;
    buf_printf(&text, "%s\n\nThe answer to this plan:", json_text(arguments, "plan"));
    item_join(&text, item_parts(result), "text", " ");
    conversation_set_state("plan", text.data);
}
