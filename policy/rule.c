/*
 * Rules are compiled to patterns when added. In doubt a restriction matches and an allow does not.
 */
#include "policy/rule.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "policy/glob.h"

#define BIT(action) (1U << ACTION_##action)
#define PATH_ACTIONS (BIT(READ) | BIT(GREP) | BIT(EDIT))
#define CALL_PARAMETER "[(]@(model|isolation|run_in_background|subagent_type):*"
#define HOST_CHARACTERS "-._0123456789abcdefghijklmnopqrstuvwxyz"

static const struct {
    const char *names;
    unsigned actions;
} classes[] = {
    { "Bash Shell run_terminal_command", BIT(BASH) },
    { "Read NotebookRead LS read_file list_dir", BIT(READ) | BIT(GREP) },
    { "Edit Write MultiEdit NotebookEdit search_replace", BIT(EDIT) },
    { "Grep Glob", BIT(GREP) },
    { "WebFetch web_fetch", BIT(WEB_FETCH) },
    { "WebSearch web_search", BIT(WEB_SEARCH) },
    { "MCPTool", BIT(MCP) },
    { "Agent Task spawn_subagent", BIT(SUBAGENT) },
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

static enum rule_status find_class(struct rule *rule, const char *tool, char **cause) {
    AUTO_FREE char *near = NULL;
    for (size_t i = 0; i < NITEMS(classes) && !rule->actions; i++) {
        AUTO_STRV struct strv names = { 0 };
        strv_split(&names, classes[i].names, " ");
        STRV_EACH (name, &names)
            if (strcasecmp(name, tool) == 0)
                rule->actions = classes[i].actions;
            else if (strlen(name) > 3 && is_slip(tool, name))
                near = near ? near : xasprintf(" (did you mean \"%s\"?)", name);
    }
    if (rule->actions)
        return RULE_ADDED;
    /* Other agents' tools are too many to list, but their names are all of one shape. */
    bool foreign = !near && isupper((unsigned char)*tool) && !strpbrk(tool, " \t*:/)");
    fail(cause, "kigi has no tool \"%s\"%s", tool,
        near          ? near
            : foreign ? ""
                      : "; a rule looks like Bash(git *) or Read(src/**)");
    return foreign ? RULE_FOREIGN : RULE_MALFORMED;
}

static const char *compile_command(const struct permissions *permissions, struct rule *rule) {
    size_t len = strlen(rule->argument);
    bool colon = has_suffix(rule->argument, ":*"), star = has_suffix(rule->argument, " *");
    AUTO_FREE char *written = xstrndup(rule->argument, len - (colon || star ? 2 : 0));
    /* Spelt as commands are, so that quoting and spacing do not matter on either side. */
    AUTO_SCRIPT struct shell_script script = { 0 };
    bool differs =
        strpbrk(written, SHELL_QUOTING) || strstr(written, "  ") || has_suffix(written, " ");
    if (differs && !strpbrk(written, SHELL_OPERATORS) && !permissions->split(written, &script))
        return "kigi-parse failed to read it";
    rule->pattern = xstrdup(script.segments.len == 1 ? script.segments.item[0] : written);
    if (colon && rule->verdict != VERDICT_ALLOW)
        rule->also = xasprintf("%s*", rule->pattern);
    else if (colon && strchr(rule->pattern, ' ') && !strchr(rule->pattern, '['))
        rule->also = xasprintf("%s[ :]*", rule->pattern);
    else if (colon || star || !strpbrk(rule->pattern, "*?["))
        rule->also = xasprintf("%s *", rule->pattern);
    return NULL;
}

/* Returns what is wrong with the argument, or NULL. */
static const char *compile(
    const struct permissions *permissions, struct rule *rule, const char *base) {
    const char *argument = rule->argument, *home = permissions->home;
    if (rule->actions == ~0U || *argument == '\0' || streq(argument, ":*"))
        return "name a tool and a pattern, or leave the parentheses out";
    if (rule->actions == BIT(BASH))
        return compile_command(permissions, rule);
    if (rule->actions & PATH_ACTIONS) {
        AUTO_FREE char *glob = xasprintf("%s%s", argument, has_suffix(argument, "/") ? "**" : "");
        rule->pattern = glob_anchor(glob, base, home);
        if (rule->verdict != VERDICT_ALLOW && has_prefix(glob, "**/"))
            rule->also = glob_anchor(glob, "/", home);
        return glob_fault(argument);
    }
    if (rule->actions == BIT(WEB_FETCH) && has_prefix(argument, "domain:")) {
        argument += strlen("domain:");
        argument += has_prefix(argument, "*.") ? 2 : has_prefix(argument, "www.") ? 4 : 0;
        rule->pattern = rule_url_host(argument);
        rule->also = xasprintf("*.%s", rule->pattern);
        return *rule->pattern && !strpbrk(argument, "/:") ? NULL : "write domain:example.com";
    }
    rule->pattern = xstrdup(argument);
    if (rule->actions == BIT(MCP) && !strstr(argument, "__"))
        rule->also = xasprintf("%s__*", argument);
    return NULL;
}

/* The last stretch of plain text in a pattern, short of any class or escape. */
static char *find_needle(const char *pattern) {
    const char *end = pattern + strcspn(pattern, "[\\"), *start = NULL;
    while (end > pattern && strchr("*?/ ", end[-1]))
        end--;
    for (start = end; start > pattern && !strchr("*?/ ", start[-1]);)
        start--;
    return xstrndup(start, (size_t)(end - start));
}

static void rule_free(struct rule *rule) {
    free(rule->text);
    free(rule->argument);
    free(rule->pattern);
    free(rule->also);
    free(rule->needle);
}

static char *trim(const char *text, size_t len) {
    while (len > 0 && isspace((unsigned char)*text))
        text++, len--;
    while (len > 0 && isspace((unsigned char)text[len - 1]))
        len--;
    return xstrndup(text, len);
}

enum rule_status permissions_add_rule(struct permissions *permissions, enum verdict verdict,
    const char *text, const char *base, char **cause) {
    struct rule rule = { verdict, .text = trim(text, strlen(text)) };
    const char *open = strchrnul(rule.text, '('), *fault = NULL;
    AUTO_FREE char *tool = trim(rule.text, (size_t)(open - rule.text));
    bool mcp = has_prefix(tool, "mcp__") && !*open;
    enum rule_status status = find_class(&rule, mcp ? "MCPTool" : tool, cause);
    if (mcp)
        rule.argument = xstrdup(tool + strlen("mcp__"));
    else if (has_suffix(open, ")"))
        rule.argument = trim(open + 1, strlen(open) - 2);
    else if (*open)
        fault = "it must end with )";
    if (streq(rule.argument, "*") && !(rule.actions & PATH_ACTIONS))
        xreplace(&rule.argument, NULL);
    if (rule.actions == BIT(SUBAGENT) && !fnmatch(CALL_PARAMETER, open, FNM_EXTMATCH) &&
        !fail(cause, "a rule for Agent can name only types"))
        status = RULE_FOREIGN;
    if (status == RULE_ADDED && rule.argument)
        fault = compile(permissions, &rule, base);
    if (permissions->bypass_locked && verdict == VERDICT_ALLOW && (rule.actions & BIT(BASH)) &&
        (!rule.argument || !rule.argument[strspn(rule.argument, "*? ")]))
        fault = "the administrator has turned always-approve off";
    if (status == RULE_ADDED && fault && !fail(cause, "%s", fault))
        status = RULE_MALFORMED;
    if (status != RULE_ADDED) {
        rule_free(&rule);
        return status;
    }
    if (rule.argument && (rule.actions & (BIT(BASH) | PATH_ACTIONS)))
        rule.needle = find_needle(rule.also ? rule.also : rule.pattern);
    size_t count = permissions->rule_count++;
    if ((count & (count - 1)) == 0)
        permissions->rules = xreallocarray(permissions->rules, count * 2 + 1, sizeof rule);
    permissions->rules[count] = rule;
    return RULE_ADDED;
}

char *rule_url_host(const char *url) {
    size_t scheme = strcspn(url, ":/?#");
    url += has_prefix(url + scheme, "://") ? scheme + 3 : 0;
    char *host = xstrndup(url, strcspn(url, "/?#"));
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    size_t len = strspn(host, HOST_CHARACTERS);
    const char *port = host + len + (host[len] == ':');
    if (port[strspn(port, "0123456789")] != '\0')
        len = 0;
    host[len - (len > 0 && host[len - 1] == '.')] = '\0';
    return host;
}

static bool either_matches(const struct rule *rule, const char *text) {
    return glob_matches_text(rule->pattern, text, FNM_NOESCAPE) ||
        (rule->also && glob_matches_text(rule->also, text, FNM_NOESCAPE));
}

static bool names_type(const struct rule *rule, const char *type) {
    AUTO_STRV struct strv patterns = { 0 };
    strv_split(&patterns, rule->pattern, ", ");
    STRV_EACH (pattern, &patterns)
        if (fnmatch(pattern, type, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

bool rule_matches(const struct rule *rule, enum action action, const char *subject) {
    /* An edit shows the old text, so what cannot be read cannot be edited. */
    bool binds = (rule->actions & (1U << action)) ||
        (action == ACTION_EDIT && rule->verdict == VERDICT_DENY && rule->argument &&
            (rule->actions & BIT(READ)));
    if (!binds || rule->argument == NULL)
        return binds;
    if (rule->needle && !strstr(subject, rule->needle))
        return false;
    if (rule->actions & PATH_ACTIONS)
        return rule->verdict == VERDICT_ALLOW ? glob_matches(rule->pattern, subject)
                                              : glob_covers(rule->pattern, subject) ||
                (rule->also && glob_covers(rule->also, subject));
    if (action == ACTION_SUBAGENT)
        return names_type(rule, subject);
    if (action != ACTION_WEB_FETCH || !has_prefix(rule->argument, "domain:"))
        return either_matches(rule, subject);
    AUTO_FREE char *host = rule_url_host(subject);
    return *host ? either_matches(rule, host) : rule->verdict != VERDICT_ALLOW;
}

void permissions_globs(const struct permissions *permissions, enum verdict verdict,
    enum action action, struct strv *globs) {
    for (size_t i = 0; i < permissions->rule_count; i++) {
        const struct rule *rule = &permissions->rules[i];
        if (rule->verdict == verdict && (rule->actions & (1U << action)))
            strv_adopt(globs,
                rule->pattern ? xstrdup(rule->pattern)
                              : glob_anchor(action == ACTION_READ ? "*" : ".",
                                    permissions->workspace, permissions->home));
    }
}

void permissions_free(struct permissions *permissions) {
    for (size_t i = 0; i < permissions->rule_count; i++)
        rule_free(&permissions->rules[i]);
    free(permissions->rules);
    strv_free(&permissions->grants);
    *permissions = (struct permissions){ 0 };
}
