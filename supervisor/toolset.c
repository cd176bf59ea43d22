#include "supervisor/includes.h"

static struct strv offered, seen;

static void read_names(const char *wanted, struct strv *names) {
    AUTO_STRV struct strv words = { 0 };
    PAIRS_EACH (flag, value, &launch.flags)
        if (streq(flag, wanted))
            strv_split(&words, value, ", ");
    bool of_type = false; /* within Agent(...), which the job agent-type heeds */
    STRV_EACH (word, &words) {
        bool skipped = of_type || has_prefix(word, "Agent(");
        of_type = skipped && !has_suffix(word, ")");
        const struct tool *tool = tools;
        while (tool->name && !streq(tool->name, word) && !streq(tool->alias, word))
            tool++;
        if (tool->name)
            strv_add(names, tool->name);
        else if (!skipped)
            session_warn_once("--%s: there is no tool named \"%s\"", wanted, word);
    }
}

void toolset_choose(void) {
    AUTO_STRV struct strv only = { 0 }, withheld = { 0 };
    const char *wanted = launch_variable("KIGI_SUBAGENTS");
    read_names("tools", &only);
    read_names("disallowed-tools", &withheld);
    read_names("withheld", &withheld);
    if (launch_flag("no-subagents") ||
        word_index(WORDS("0", "false"), wanted ? wanted : config_get("subagents.enabled")) >= 0)
        strv_add(&withheld, "spawn_subagent");
    if (launch_flag("disable-web-search"))
        strv_add(&withheld, "web_search");
    if (launch_flag("disable-web-search") ||
        word_index(WORDS("0", "false"), launch_variable("KIGI_WEB_FETCH")) >= 0)
        strv_add(&withheld, "web_fetch");
    if (!streq(config_get("features.lsp_tools"), "true"))
        strv_add(&withheld, "lsp");
    strv_free(&offered);
    for (const struct tool *tool = tools; tool->name; tool++)
        if ((!launch_flag("tools") || strv_has(&only, tool->name) || tool->kind == TOOL_MCP ||
                streq(tool->name, "search_tool")) &&
            !strv_has(&withheld, tool->name) && (tool->kind != TOOL_ASK || ui_can_ask()) &&
            (!streq(tool->name, "monitor") || strv_has(&offered, "run_terminal_command")) &&
            (tool->kind != TOOL_PLAN || !launch_flag("no-plan")))
            strv_add(&offered, tool->name);
}

const struct strv *toolset_names(void) {
    return &offered;
}

bool toolset_accepts(const char *name, const struct strv *arguments) {
    const struct tool *tool = tool_find(name);
    AUTO_STRV struct strv known = { 0 };
    if (tool == NULL || tool->kind == TOOL_IN_AGENT || !strv_has(&offered, name) ||
        arguments->len % 2)
        return false;
    strv_split(&known, tool->arguments, " ");
    /* A second value for one name could be read one way here and another way in the worker. */
    PAIRS_EACH (argument, value, arguments)
        if (!strv_has(&known, argument) || pairs_get(arguments, argument) != value)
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
