/* The order of a decision: deny, ask and allow rules, remembered grants, built-ins, the mode. */
#include "policy/permission.h"

#include "policy/glob.h"
#include "policy/rule.h"

#define DECISION(verdict, ...) ((struct decision){ verdict, .reason = xasprintf(__VA_ARGS__) })

const char *const verdict_names[] = { "allow", "ask", "deny", NULL };
const char *const mode_names[] = { "default", "acceptEdits", "dontAsk", "auto", "bypassPermissions",
    NULL };

static const char *const dangerous[] = { "rm", "chmod", "chown", "chgrp", "chattr", "kill", "pkill",
    "killall", "git push", NULL };

static const struct rule *find_rule(const struct permissions *permissions, enum verdict verdict,
    enum action action, const char *subject) {
    const struct rule *rules = permissions->rules;
    for (size_t i = 0; subject && i < permissions->rule_count; i++)
        if (rules[i].verdict == verdict && rule_matches(&rules[i], action, subject))
            return &rules[i];
    return NULL;
}

static const struct rule *find_for_paths(const struct permissions *permissions,
    enum verdict verdict, enum action action, const struct strv *words) {
    STRV_EACH (word, words) {
        AUTO_FREE char *path = path_normal(word, permissions->workspace, permissions->home);
        const struct rule *rule = find_rule(permissions, verdict, action, path);
        if (rule && rule->argument && !streq(path, "/dev/null"))
            return rule;
    }
    return NULL;
}

static const struct rule *find_restriction(const struct permissions *permissions,
    enum verdict verdict, const struct request *request, const struct shell_script *script) {
    const struct rule *rule = find_rule(permissions, verdict, request->action, request->subject);
    rule = rule ? rule : find_rule(permissions, verdict, request->action, request->named);
    for (size_t i = 0; !rule && i < script->commands.len; i++)
        rule = find_rule(permissions, verdict, ACTION_BASH, script->commands.item[i]);
    /* A cell enforces denied paths with no guessing at words, but cannot guard an absent file. */
    if (rule == NULL && !(verdict == VERDICT_DENY && request->confined))
        rule = find_for_paths(permissions, verdict, ACTION_READ, &script->operands);
    return rule ? rule : find_for_paths(permissions, verdict, ACTION_EDIT, &script->written);
}

/* The rule that allows any command or spells out this one; or for NULL, any that restricts some. */
static const struct rule *find_whole(const struct permissions *permissions, const char *command) {
    for (size_t i = 0; i < permissions->rule_count; i++) {
        const struct rule *rule = &permissions->rules[i];
        if ((rule->actions & (1U << ACTION_BASH)) &&
            (rule->verdict == VERDICT_ALLOW) == !!command &&
            (!command || !rule->argument || streq(rule->argument, command)))
            return rule;
    }
    return NULL;
}

static const struct rule *find_allow(const struct permissions *permissions,
    const struct request *request, const struct shell_script *script) {
    if (request->action != ACTION_BASH)
        return find_rule(permissions, VERDICT_ALLOW, request->action, request->subject);
    const struct rule *rule = NULL;
    for (size_t i = 0; script->understood && i < script->segments.len && (rule || i == 0); i++)
        rule = find_rule(permissions, VERDICT_ALLOW, ACTION_BASH, script->segments.item[i]);
    return rule ? rule : find_whole(permissions, request->subject);
}

/* A dangerous program that no allow rule covers. */
static const char *find_danger(
    const struct permissions *permissions, const struct shell_script *script) {
    STRV_EACH (command, &script->commands) {
        const char *danger = shell_starts_with(command, dangerous);
        if (danger &&
            !(script->understood && find_rule(permissions, VERDICT_ALLOW, ACTION_BASH, command)))
            return danger;
    }
    return NULL;
}

/* Calls that a person would take for the same have the same grant, so grants are only compared. */
static char *grant_for(enum action action, const char *subject) {
    if (action == ACTION_WEB_FETCH) {
        AUTO_FREE char *host = rule_url_host(subject);
        return *host ? xasprintf("WebFetch(domain:%s)", host) : NULL;
    }
    if (action == ACTION_BASH)
        return *subject ? xasprintf("Bash(%s)", subject) : NULL;
    return xasprintf(action == ACTION_MCP ? "MCPTool(%s)" : "Edit(%s)", subject);
}

/* Whether allow rules and grants cover every part. If not, *lacking is the first one's grant. */
static bool is_granted(const struct permissions *permissions, const struct request *request,
    const struct shell_script *script, char **lacking) {
    bool bash = request->action == ACTION_BASH;
    for (size_t i = 0; i < (bash ? script->segments.len : 1); i++) {
        const char *part = bash ? script->segments.item[i] : request->subject;
        AUTO_FREE char *grant = grant_for(request->action, bash ? script->families.item[i] : part),
                       *wide = xasprintf("%s" GRANT_UNCONFINED, grant ? grant : "");
        if (!find_rule(permissions, VERDICT_ALLOW, request->action, part) &&
            !strv_has(&permissions->grants, wide) &&
            !(request->confined && strv_has(&permissions->grants, grant))) {
            xreplace(lacking, grant);
            return false;
        }
    }
    return true;
}

static struct decision by_rule(const struct rule *rule) {
    return DECISION(rule->verdict, "the %s rule %s", verdict_names[rule->verdict], rule->text);
}

static struct decision decide(const struct permissions *permissions, const struct request *request,
    const struct shell_script *script) {
    enum permission_mode mode = permissions->mode;
    enum action action = request->action;
    const struct rule *rule = NULL;
    if ((rule = find_restriction(permissions, VERDICT_DENY, request, script)) ||
        (rule = find_restriction(permissions, VERDICT_ASK, request, script)))
        return by_rule(rule);
    if (script->opaque && (rule = find_whole(permissions, NULL)))
        return DECISION(VERDICT_ASK, "the %s rule %s, since the text does not show what this runs",
            verdict_names[rule->verdict], rule->text);
    if (request->against_plan)
        return DECISION(VERDICT_ASK, "plan mode, since the server does not mark it as read-only");
    if ((rule = find_allow(permissions, request, script)))
        return by_rule(rule);
    if (action == ACTION_READ || action == ACTION_GREP || action == ACTION_WEB_SEARCH)
        return DECISION(VERDICT_ALLOW, "it only reads");
    if (action == ACTION_SUBAGENT)
        return DECISION(VERDICT_ALLOW, "its calls are decided in turn");

    const char *danger = find_danger(permissions, script);
    AUTO_FREE char *grant = NULL;
    if (!danger && (script->plain || action != ACTION_BASH) &&
        is_granted(permissions, request, script, &grant))
        return DECISION(VERDICT_ALLOW, "a remembered grant");
    if (mode == MODE_BYPASS ||
        (mode == MODE_AUTO && request->confined && !request->outward && !danger) ||
        (mode == MODE_ACCEPT_EDITS && action == ACTION_EDIT &&
            (request->confined || path_within(request->subject, permissions->workspace))))
        return DECISION(VERDICT_ALLOW, "the %s mode", mode_names[mode]);
    if (request->confined && script->inspects)
        return (struct decision){ VERDICT_ALLOW, true, xstrdup("the safe list") };
    if (danger && mode == MODE_AUTO)
        return DECISION(VERDICT_ASK, "the dangerous list, which has %s", danger);
    return (struct decision){ VERDICT_ASK, false, xasprintf("the %s mode", mode_names[mode]),
        grant ? xstrdup(grant) : NULL, true };
}

struct decision permissions_decide(
    const struct permissions *permissions, const struct request *request) {
    AUTO_SCRIPT struct shell_script script = { 0 };
    if (request->action == ACTION_BASH && !permissions->split(request->subject, &script))
        return DECISION(VERDICT_DENY, "kigi-parse failed to read it, so no rule could be checked");
    struct decision decision = decide(permissions, request, &script);
    if (decision.verdict == VERDICT_ASK && permissions->mode == MODE_DONT_ASK)
        decision.verdict = VERDICT_DENY;
    return decision;
}
