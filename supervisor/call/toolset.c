#include "supervisor/includes.h"

struct strv toolset;
static struct strv seen;

static struct strv *named_by(const char *flag) {
    struct strv *names = temp_list();
    bool of_type = false; /* within Agent(...), which the job agent-type heeds */
    STRV_EACH (word, temp_split(temp_join(launch_values(flag), " "), ", ")) {
        bool skipped = of_type || has_prefix(word, "Agent(");
        of_type = skipped && !has_suffix(word, ")");
        const struct tool *tool = tools;
        while (tool->name && !streq(tool->name, word) && !streq(tool->alias, word))
            tool++;
        if (tool->name)
            strv_add(names, tool->name);
        else if (!skipped)
            ui_warn_once("--%s: there is no tool named \"%s\"", flag, word);
    }
    return names;
}

void toolset_choose(void) {
    const struct strv *only = named_by("tools");
    struct strv *withheld = named_by("disallowed-tools");
    const char *spawns = config_choose("KIGI_SUBAGENTS", "subagents.enabled");
    strv_append(withheld, named_by("withheld"));
    if (launch_flag("no-subagents") || matches("@(0|false)", spawns))
        strv_add(withheld, "spawn_subagent");
    if (launch_flag("disable-web-search"))
        strv_add_all(withheld, WORDS("web_search", "web_fetch"));
    if (matches("@(0|false)", launch_variable("KIGI_WEB_FETCH")))
        strv_add(withheld, "web_fetch");
    if (!streq(config_get("features.lsp_tools"), "true"))
        strv_add(withheld, "lsp");
    strv_free(&toolset);
    for (const struct tool *tool = tools; tool->name; tool++)
        if ((!launch_flag("tools") || strv_has(only, tool->name) || tool->kind == TOOL_MCP ||
                streq(tool->name, "search_tool")) &&
            !strv_has(withheld, tool->name) && (tool->kind != TOOL_ASK || ui_can_ask()) &&
            (!streq(tool->name, "monitor") || strv_has(&toolset, "run_terminal_command")) &&
            (tool->kind != TOOL_PLAN || !launch_flag("no-plan")))
            strv_add(&toolset, tool->name);
}

bool toolset_accepts(const char *name, const struct strv *arguments) {
    const struct tool *tool = tool_find(name);
    if (!strv_has(&toolset, name) || tool->kind == TOOL_IN_AGENT || arguments->len % 2)
        return false;
    const struct strv *known = temp_split(tool->arguments, " ");
    /* A second value for one name could be read one way here and another way in the worker. */
    PAIRS_EACH (argument, value, arguments)
        if (!strv_has(known, argument) || pairs_get(arguments, argument) != value)
            return false;
    return true;
}

void toolset_note_seen(const char *path, const char *hash) {
    if (*hash)
        pairs_set(&seen, path, hash);
}

bool toolset_is_stale(const char *path, const char *hash) {
    const char *before = pairs_get(&seen, path);
    return before && *hash && !streq(before, hash);
}
