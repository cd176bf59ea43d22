/* A faulty PreToolUse hook stops the launch, since it may be a guard. Any other is left out. */
#include "worker/parse/hooks.h"

#include "worker/parse/value.h"

static const char events[] =
    "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolUseFailure PermissionDenied "
    "Stop StopFailure Notification SubagentStart SubagentStop PreCompact PostCompact SessionEnd "
    "SubagentEnd=SubagentStop beforeSubmitPrompt=UserPromptSubmit "
    "beforeShellExecution=PreToolUse beforeMCPExecution=PreToolUse beforeReadFile=PreToolUse "
    "afterShellExecution=PostToolUse afterMCPExecution=PostToolUse afterFileEdit=PostToolUse "
    "afterAgentResponse=PostToolUse afterAgentThought=PostToolUse";

static const struct setting type_field = { "type", TYPE_LINE, 0, NULL, "the kind of hook" };
static const struct setting matcher_field = { "matcher", TYPE_LINE, 0, NULL, "when it runs" };
static const struct setting command_field = { "command", TYPE_TEXT, SETTING_GUARDS, NULL,
    "what the hook runs" };
static const struct setting url_field = { "url", TYPE_LINE, SETTING_GUARDS, NULL,
    "where the event is posted" };
static const struct setting timeout_field = { "timeout", TYPE_NUMBER, 0, "0.001 31536000",
    "seconds for the hook" };
static const struct setting env_field = { "env", TYPE_TEXT, 0, NULL, "a variable for the hook" };
static const struct setting header_field = { "header", TYPE_LINE, 0, NULL, "a header to send" };
static const struct setting grant_fields[] = {
    { "pass_env", TYPE_LIST, SETTING_GUARDS, NULL, "more variables" },
    { "read_only", TYPE_LIST, SETTING_GUARDS, NULL, "more paths to read" },
    { "read_write", TYPE_LIST, SETTING_GUARDS, NULL, "more paths to write" },
    { "allowed_hosts", TYPE_LIST, SETTING_GUARDS, NULL, "hosts to reach" },
    { 0 },
};

struct hook {
    struct reading *reading;
    const char *event, *written;
    bool guards, faulty;
    struct strv detail;
};

/* Adds a pair named for the field for each text of node, with prefix before the text. */
static void add_field(
    struct hook *hook, const struct setting *field, const struct node *node, const char *prefix) {
    struct setting lenient = *field;
    lenient.mask |= hook->guards ? 0 : SETTING_COSMETIC;
    AUTO_STRV struct strv texts = { 0 };
    if (node && !value_check(hook->reading, &lenient, node->key, node, &texts))
        hook->faulty = true;
    STRV_EACH (text, &texts) {
        if (*text == '\0' && *prefix == '\0')
            continue;
        strv_add(&hook->detail, field->key);
        struct buf joined = { 0 }; /* printf would leave a copy behind */
        buf_puts(&joined, prefix);
        buf_puts(&joined, text);
        strv_adopt(&hook->detail, buf_take(&joined));
    }
}

static const struct node *first_member(struct hook *hook, const struct node *table) {
    if (table == NULL || table->type == NODE_TABLE)
        return table ? table->first : NULL;
    hook->faulty = true;
    reading_complain(hook->reading, table, hook->guards, "\"%s\" must be an object", table->key);
    return NULL;
}

static void add_map(
    struct hook *hook, const struct setting *field, const struct node *map, const char *joint) {
    for (const struct node *item = first_member(hook, map); item; item = item->next) {
        AUTO_FREE char *prefix = xasprintf("%s%s", item->key, joint);
        if (*item->key && !strpbrk(item->key, "=: \t\r\n"))
            add_field(hook, field, item, prefix);
        else
            hook->faulty = !reading_complain(hook->reading, item, hook->guards,
                "a name in \"%s\" is empty or holds a space, = or :", map->key);
    }
}

static void add_grants(struct hook *hook, const struct node *sandbox) {
    for (const struct node *item = first_member(hook, sandbox); item; item = item->next) {
        const struct setting *field = grant_fields;
        while (field->key && !streq(field->key, item->key))
            field++;
        if (field->key)
            add_field(hook, field, item, "");
        else
            reading_complain(hook->reading, item, true,
                "unknown key \"%s\" in a hook's sandbox, which has read_only, "
                "read_write, allowed_hosts and pass_env",
                item->key);
    }
}

static void read_handler(struct hook hook, const struct node *handler, const struct node *matcher) {
    add_field(&hook, &type_field, node_get(handler, "type"), "");
    const char *written = pairs_get(&hook.detail, "type");
    if (written == NULL)
        written = node_get(handler, "url") ? "http" : "command";
    AUTO_FREE char *type = word_choose("command http prompt agent mcp_tool", written, NULL);
    const struct setting *action = streq(type, "http") ? &url_field : &command_field;
    const struct node *target = node_get(handler, action->key);
    if (!streq(type, "command") && !streq(type, "http")) {
        reading_complain(hook.reading, handler, hook.guards && type == NULL,
            "kigi runs hooks of type \"command\" and \"http\", not \"%.20s\"", written);
    } else if (target == NULL) {
        reading_complain(hook.reading, handler, hook.guards, "this %s hook has no \"%s\"",
            hook.written, action->key);
    } else {
        pairs_set(&hook.detail, "type", type);
        pairs_add(&hook.detail, "event", hook.written);
        add_field(&hook, &matcher_field, matcher, "");
        add_field(&hook, &timeout_field, node_get(handler, "timeout"), "");
        /* Other agents' hooks were written for a longer default. */
        bool foreign = hook.reading->format == FORMAT_CLAUDE ||
            has_suffix(hook.reading->file, "/.cursor/hooks.json");
        if (pairs_get(&hook.detail, "timeout") == NULL)
            pairs_add(&hook.detail, "timeout", foreign ? "60" : "5");
        add_map(&hook, &env_field, node_get(handler, "env"), "=");
        add_map(&hook, &header_field, node_get(handler, "headers"), ": ");
        add_field(&hook, grant_fields, node_get(handler, "allowedEnvVars"), "");
        add_grants(&hook, node_get(handler, "sandbox"));
        struct hook checked = { hook.reading, .guards = hook.guards };
        add_field(&checked, action, target, "");
        if (!hook.faulty && !checked.faulty)
            reading_emit(hook.reading, handler, WORDS("hook", hook.event),
                pairs_text(&checked.detail, action->key), &hook.detail);
        strv_free(&checked.detail);
    }
    strv_free(&hook.detail);
}

/* Claude groups handlers under a matcher. Cursor lists them directly. */
static void read_list(struct hook hook, const struct node *list, const struct node *matcher) {
    if (list->type != NODE_ARRAY) {
        reading_complain(
            hook.reading, list, hook.guards, "\"%s\" must be a list, [ ... ]", list->key);
        return;
    }
    for (const struct node *item = list->first; item; item = item->next) {
        const struct node *own = node_get(item, "matcher"), *group = node_get(item, "hooks");
        if (group)
            read_list(hook, group, own ? own : matcher);
        else
            read_handler(hook, item, own ? own : matcher);
    }
}

static void read_events(struct reading *reading, const struct node *table) {
    if (table->type != NODE_TABLE && (table->type != NODE_ARRAY || table->first))
        reading_complain(reading, table, true, "\"hooks\" must be an object of events");
    for (const struct node *list = table->first; list; list = list->next) {
        AUTO_FREE char *near = NULL;
        AUTO_FREE char *event = word_choose(events, list->key, &near);
        if (event)
            read_list(
                (struct hook){ reading, event, list->key, streq(event, "PreToolUse") }, list, NULL);
        else if (near)
            reading_complain(reading, list, false,
                "unknown event \"%s\" (did you mean \"%s\"?); it is ignored", list->key, near);
        else if (reading->format == FORMAT_HOOKS)
            reading_complain(
                reading, list, false, "unknown event \"%s\"; it is ignored", list->key);
    }
}

void hooks_read(struct reading *reading, const struct node *root) {
    const struct node *disabled = node_get(root, "disableAllHooks");
    if (disabled && disabled->type == NODE_FLAG && disabled->number != 0)
        return;
    for (const struct node *member = root->first; member; member = member->next) {
        AUTO_FREE char *event = word_choose(events, member->key, NULL);
        if (word_distance(member->key, "hooks") == 0)
            read_events(reading, member);
        else if (event || word_is_near(member->key, "hooks"))
            reading_complain(reading, member, false,
                "\"%s\" is ignored: events belong in { \"hooks\": { ... } }", member->key);
    }
}
