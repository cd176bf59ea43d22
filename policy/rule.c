/* What a rule matches. In doubt a restriction matches and an allow does not. */
#include "policy/rule.h"

#include "lib/includes.h"

#include "policy/glob.h"

#define HOST_CHARACTERS "-._0123456789abcdefghijklmnopqrstuvwxyz"

/* The last stretch of plain text in a pattern, short of any class or escape. */
static char *find_needle(const char *pattern) {
    const char *end = pattern + strcspn(pattern, "[\\"), *start = NULL;
    while (end > pattern && strchr("*?/ ", end[-1]))
        end--;
    for (start = end; start > pattern && !strchr("*?/ ", start[-1]);)
        start--;
    return xstrndup(start, (size_t)(end - start));
}

const char *permissions_add_rule(struct permissions *permissions, enum verdict verdict,
    const struct strv *parts, const char *base) {
    const char *argument = pairs_get(parts, "argument"), *fault = pairs_get(parts, "fault");
    struct rule rule = { verdict, (unsigned)pairs_num(parts, "actions", 0) };
    bool of_paths = argument && (rule.actions & PATH_ACTIONS);
    if (permissions->bypass_locked && verdict == VERDICT_ALLOW &&
        (rule.actions & ACTION_BIT(BASH)) && (!argument || !argument[strspn(argument, "*? ")]))
        return "the administrator has turned always-approve off";
    if (fault || (of_paths && (fault = glob_fault(argument))))
        return fault;
    const char *pattern = pairs_text(parts, "pattern"), *also = pairs_get(parts, "also");
    rule.text = xstrdup(pairs_text(parts, "text"));
    xreplace(&rule.argument, argument);
    rule.pattern = of_paths ? glob_anchor(pattern, base, permissions->home) : xstrdup(pattern);
    if (also && (!of_paths || verdict != VERDICT_ALLOW))
        rule.also = of_paths ? glob_anchor(also, "/", permissions->home) : xstrdup(also);
    if (of_paths || rule.actions == ACTION_BIT(BASH))
        rule.needle = find_needle(rule.also ? rule.also : rule.pattern);
    size_t count = permissions->rule_count++;
    if ((count & (count - 1)) == 0)
        permissions->rules = xreallocarray(permissions->rules, count * 2 + 1, sizeof rule);
    permissions->rules[count] = rule;
    return NULL;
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
            (rule->actions & ACTION_BIT(READ)));
    if (!binds || rule->argument == NULL)
        return binds;
    if (rule->needle && !strstr(subject, rule->needle))
        return false;
    if (rule->actions & PATH_ACTIONS)
        return (rule->verdict == VERDICT_ALLOW ? glob_matches : glob_covers)(
                   rule->pattern, subject) ||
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
                rule->argument ? xstrdup(rule->pattern)
                               : glob_anchor(action == ACTION_READ ? "*" : ".",
                                     permissions->workspace, permissions->home));
    }
}

void permissions_free(struct permissions *permissions) {
    for (size_t i = 0; i < permissions->rule_count; i++) {
        free(permissions->rules[i].text);
        free(permissions->rules[i].argument);
        free(permissions->rules[i].pattern);
        free(permissions->rules[i].also);
        free(permissions->rules[i].needle);
    }
    free(permissions->rules);
    strv_free(&permissions->grants);
    *permissions = (struct permissions){ 0 };
}
