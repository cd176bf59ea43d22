#include "worker/parse/rule.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "lib/tool.h"
#include "worker/parse/shell/reader.h"

#define CALL_PARAMETER "[(]@(model|isolation|run_in_background|subagent_type):*"
#define HOST_CHARACTERS "-._0123456789abcdefghijklmnopqrstuvwxyz"

static const struct {
    const char *names;
    unsigned actions;
} classes[] = {
    { "Bash Shell run_terminal_command", ACTION_BIT(BASH) },
    { "Read NotebookRead LS read_file list_dir", ACTION_BIT(READ) | ACTION_BIT(GREP) },
    { "Edit Write MultiEdit NotebookEdit search_replace", ACTION_BIT(EDIT) },
    { "Grep Glob", ACTION_BIT(GREP) },
    { "WebFetch web_fetch", ACTION_BIT(WEB_FETCH) },
    { "WebSearch web_search", ACTION_BIT(WEB_SEARCH) },
    { "MCPTool", ACTION_BIT(MCP) },
    { "Agent Task spawn_subagent", ACTION_BIT(SUBAGENT) },
    { "*", ~0U },
};

/* Whether two names differ by one letter, or by two swapped ones. */
static bool is_slip(const char *a, const char *b) {
    while (*a && tolower((unsigned char)*a) == tolower((unsigned char)*b))
        a++, b++;
    return (*a && !strcasecmp(a + 1, b)) || (*b && !strcasecmp(a, b + 1)) ||
        (*a && *b && !strcasecmp(a + 1, b + 1)) ||
        (*a && *b && a[0] == b[1] && a[1] == b[0] && !strcasecmp(a + 2, b + 2));
}

static char *trim(const char *text, size_t len) {
    while (len > 0 && isspace((unsigned char)*text))
        text++, len--;
    while (len > 0 && isspace((unsigned char)text[len - 1]))
        len--;
    return xstrndup(text, len);
}

static void add(struct strv *parts, const char *name, char *value) {
    strv_add(parts, name);
    strv_adopt(parts, value);
}

/* The actions that a tool's name stands for, or 0 after adding the fault. */
static unsigned find_class(const char *tool, struct strv *parts) {
    AUTO_FREE char *near = NULL;
    for (size_t i = 0; i < NITEMS(classes); i++) {
        AUTO_STRV struct strv names = { 0 };
        strv_split(&names, classes[i].names, " ");
        STRV_EACH (name, &names)
            if (strcasecmp(name, tool) == 0)
                return classes[i].actions;
            else if (!near && strlen(name) > 3 && is_slip(tool, name))
                near = xasprintf(" (did you mean \"%s\"?)", name);
    }
    /* Other agents' tools are too many to list, but their names are all of one shape. */
    bool foreign = !near && isupper((unsigned char)*tool) && !strpbrk(tool, " \t*:/)");
    const char *hint = foreign ? "" : "; a rule looks like Bash(git *) or Read(src/**)";
    add(parts, "fault", xasprintf("kigi has no tool \"%s\"%s", tool, near ? near : hint));
    pairs_add(parts, "foreign", foreign ? "true" : NULL);
    return 0;
}

static void read_command(const char *argument, bool restricts, struct strv *parts) {
    bool colon = has_suffix(argument, ":*"), star = has_suffix(argument, " *");
    AUTO_FREE char *written = xstrndup(argument, strlen(argument) - (colon || star ? 2 : 0));
    /* Spelt as commands are, so that quoting and spacing do not matter on either side. */
    AUTO_SCRIPT struct shell_script script = { 0 };
    bool differs =
        strpbrk(written, SHELL_QUOTING) || strstr(written, "  ") || has_suffix(written, " ");
    if (differs && !strpbrk(written, SHELL_OPERATORS))
        shell_split(written, &script);
    const char *pattern = script.segments.len == 1 ? script.segments.item[0] : written;
    pairs_add(parts, "pattern", pattern);
    if (colon && restricts)
        add(parts, "also", xasprintf("%s*", pattern));
    else if (colon && strchr(pattern, ' ') && !strchr(pattern, '['))
        add(parts, "also", xasprintf("%s[ :]*", pattern));
    else if (colon || star || !strpbrk(pattern, "*?["))
        add(parts, "also", xasprintf("%s *", pattern));
}

static void read_path(const char *argument, bool restricts, struct strv *parts) {
    AUTO_FREE char *glob = xasprintf("%s%s", argument, has_suffix(argument, "/") ? "**" : "");
    pairs_add(parts, "pattern", glob);
    pairs_add(parts, "also", restricts && has_prefix(glob, "**/") ? glob : NULL);
}

static void read_domain(const char *domain, struct strv *parts) {
    domain += has_prefix(domain, "*.") ? 2 : has_prefix(domain, "www.") ? 4 : 0;
    AUTO_FREE char *host = xstrndup(domain, strlen(domain) - has_suffix(domain, "."));
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    pairs_add(parts, "pattern", host);
    add(parts, "also", xasprintf("*.%s", host));
    if (*host == '\0' || host[strspn(host, HOST_CHARACTERS)])
        pairs_add(parts, "fault", "write domain:example.com");
}

static void read_argument(
    unsigned actions, const char *argument, bool restricts, struct strv *parts) {
    pairs_add(parts, "argument", argument);
    if (actions == ~0U || *argument == '\0' || streq(argument, ":*")) {
        pairs_add(parts, "fault", "name a tool and a pattern, or leave the parentheses out");
    } else if (actions == ACTION_BIT(BASH)) {
        read_command(argument, restricts, parts);
    } else if (actions & PATH_ACTIONS) {
        read_path(argument, restricts, parts);
    } else if (actions == ACTION_BIT(WEB_FETCH) && has_prefix(argument, "domain:")) {
        read_domain(argument + strlen("domain:"), parts);
    } else {
        pairs_add(parts, "pattern", argument);
        if (actions == ACTION_BIT(MCP) && !strstr(argument, "__"))
            add(parts, "also", xasprintf("%s__*", argument));
    }
}

void rule_read(const char *written, bool restricts, struct strv *parts) {
    AUTO_FREE char *text = trim(written, strlen(written)), *argument = NULL;
    const char *open = strchrnul(text, '(');
    AUTO_FREE char *tool = trim(text, (size_t)(open - text));
    bool mcp = has_prefix(tool, "mcp__") && !*open;
    unsigned actions = find_class(mcp ? "MCPTool" : tool, parts);
    pairs_add(parts, "text", text);
    pairs_add_num(parts, "actions", actions);
    if (actions == ACTION_BIT(SUBAGENT) && !fnmatch(CALL_PARAMETER, open, FNM_EXTMATCH))
        strv_add_all(
            parts, WORDS("fault", "a rule for Agent can name only types", "foreign", "true"));
    else if (mcp)
        argument = xstrdup(tool + strlen("mcp__"));
    else if (has_suffix(open, ")"))
        argument = trim(open + 1, strlen(open) - 2);
    else if (*open)
        pairs_add(parts, "fault", "it must end with )");
    if (argument && actions && (!streq(argument, "*") || (actions & PATH_ACTIONS)))
        read_argument(actions, argument, restricts, parts);
}
