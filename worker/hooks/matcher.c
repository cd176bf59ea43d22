/* Matchers and the aliases of tools. */
#include "worker/hooks/matcher.h"

#include <regex.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* Either editing tool can do the other's work, so a guard on one alias covers both. */
static const struct alias {
    const char *tool;
    const char *names;      /* Claude's own comes first */
    const char *operations; /* Cursor's events for this tool alone */
} aliases[] = {
    { "run_terminal_command", "Bash Shell run_terminal_cmd",
        "beforeShellExecution afterShellExecution" },
    { "read_file", "Read", "beforeReadFile" },
    { "search_replace", "Edit Write MultiEdit", "afterFileEdit" },
    { "write", "Write Edit MultiEdit", "afterFileEdit" },
    { "grep", "Grep", "" },
    { "list_dir", "LS Glob ListDir", "" },
    { "web_search", "WebSearch", "" },
    { "web_fetch", "WebFetch", "" },
    { "spawn_subagent", "Task Agent", "" },
};
static const struct alias mcp = { NULL, "", "beforeMCPExecution afterMCPExecution" };
static const struct alias other = { NULL, "", "" };

/* The fact that a matcher tests when the event has no tool. Other events ignore theirs. */
static const char *const subjects[][2] = {
    { "Notification", "type" },
    { "SessionStart", "source" },
    { "SubagentStart", "subagent_type" },
    { "SubagentStop", "subagent_type" },
    { "PreCompact", "trigger" },
    { "PostCompact", "trigger" },
};

static const struct alias *alias_of(const char *tool) {
    for (size_t i = 0; i < NITEMS(aliases); i++)
        if (streq(aliases[i].tool, tool))
            return &aliases[i];
    return strstr(tool, "__") ? &mcp : &other;
}

char *matcher_claude_name(const char *tool) {
    const struct alias *alias = alias_of(tool);
    if (alias->tool)
        return xstrndup(alias->names, strcspn(alias->names, " "));
    return xasprintf("%s%s", alias == &mcp ? "mcp__" : "", tool);
}

/* Matchers are written for JavaScript. These are the common forms that POSIX lacks. */
static char *translate(const char *pattern) {
    static const char *const forms[][2] = { { "\\\\", "\\\\" }, { "\\(", "\\(" }, { "(?i)", "" },
        { "(?:", "(" }, { "\\d", "[0-9]" }, { "[\\w", "[[:alnum:]_" } };
    struct buf out = { 0 };
    while (*pattern) {
        size_t i = 0;
        while (i < NITEMS(forms) && !has_prefix(pattern, forms[i][0]))
            i++;
        if (i < NITEMS(forms))
            buf_puts(&out, forms[i][1]);
        else
            buf_putc(&out, *pattern);
        pattern += i < NITEMS(forms) ? strlen(forms[i][0]) : 1;
    }
    return buf_take(&out);
}

static bool search(struct hook *hook, const char *pattern, const struct strv *texts) {
    AUTO_FREE char *posix = translate(pattern);
    regex_t regex;
    int error = regcomp(&regex, posix, REG_EXTENDED | REG_ICASE | REG_NOSUB);
    if (error)
        hook_fail(hook, "has a matcher, %s, that is not a POSIX regular expression", pattern);
    bool found = false;
    STRV_EACH (text, texts)
        found = found || regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

/* A plain name, or a list of them, must match whole: Read does not select ReadMany. */
static bool matches(struct hook *hook, const char *matcher, const struct strv *names) {
    if (matcher[strspn(matcher, NAME_CHARACTERS "|, ")] != '\0')
        return search(hook, matcher, names);
    AUTO_STRV struct strv wanted = { 0 };
    strv_split(&wanted, matcher, "|, ");
    STRV_EACH (one, &wanted)
        STRV_EACH (name, names)
            if (strcasecmp(one, name) == 0)
                return true;
    return false;
}

bool matcher_applies(struct hook *hook) {
    const struct strv *facts = &hook->call->arguments;
    const char *matcher = pairs_text(&hook->call->options, "matcher");
    const char *written = pairs_text(&hook->call->options, "event");
    const char *tool = pairs_get(facts, "tool");
    bool one_operation = strcasestr(written, "Execution") || strcasestr(written, "File");
    AUTO_STRV struct strv names = { 0 };
    if (tool) {
        if (one_operation && !strcasestr(alias_of(tool)->operations, written))
            return false;
        strv_add(&names, tool);
        strv_adopt(&names, matcher_claude_name(tool));
        strv_split(&names, alias_of(tool)->names, " ");
    }
    for (size_t i = 0; i < NITEMS(subjects); i++)
        if (streq(hook->event, subjects[i][0]))
            strv_add(&names, pairs_text(facts, subjects[i][1]));
    if (*matcher == '\0' || streq(matcher, "*") || names.len == 0 || matches(hook, matcher, &names))
        return true;

    /* In Cursor, a shell hook's matcher searches the command. */
    AUTO_STRV struct strv command = { 0 };
    strv_add(&command, pairs_text(facts, "input.command"));
    return strcasestr(written, "ShellExecution") && search(hook, matcher, &command);
}
