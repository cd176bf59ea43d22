/* The order of a decision: deny, ask and allow rules, remembered grants, built-ins, the mode. */
#include "policy/permission.h"

#include <fnmatch.h>

#include "policy/glob.h"
#include "policy/rule.h"
#include "policy/shell.h"

const char *const verdict_names[] = { "allow", "ask", "deny", NULL };
const char *const mode_names[] = { "default", "acceptEdits", "dontAsk", "auto", "bypassPermissions",
    NULL };

static const char *const dangerous[] = { "rm", "chmod", "chown", "chgrp", "chattr", "kill", "pkill",
    "killall", "git push", NULL };
/* No boundary: these run in a cell where nothing can be changed. */
static const char *const inspecting[] = { "ls", "cat", "pwd", "date", "whoami", "hostname",
    "uptime", "head", "tail", "wc", "sort", "uniq", "tr", "cut", "grep", "rg", "find", "stat",
    "file", "du", "nl", "diff", "which", "realpath", "git status", "git log", "git diff",
    "git show", "git blame", "git grep", "git ls-files", "git rev-parse", "git branch", NULL };
static const char *const beside_inspecting[] = { "cd", "echo", "true", NULL };
/* Uses of the above that would only fail there, or that start other programs. */
static const char *const not_inspecting[] = { "* --output*", "sort* -o*", "sort* --compress*",
    "rg* --pre*", "find* -exec*", "find* -ok*", "find* -delete*", "find* -fprint*", "find* -fls*",
    "git branch [!-]*", "git branch -[cCdDfmMtu]*", "git branch --del*", "git branch --move*",
    "git branch --copy*", "git branch --*-upstream*", NULL };
/* They only print, so a grant for one covers any arguments. */
static const char *const filters[] = { "head", "tail", "wc", "grep", "cut", "tr", NULL };
/* A grant for one of these covers a subcommand. Any other covers one argument list. */
static const char *const with_subcommands[] = { "git", "cargo", "go", "make", "npm", "pnpm", "yarn",
    "bun", "uv", "poetry", "dotnet", "mvn", "gradle", "./gradlew", "bazel", "just", "gh", NULL };
static const char *const with_two[] = { "run", "exec", "x", "dlx", "tool", "pip", "pr", "issue",
    "repo", "release", "api", "auth", NULL };

static const char *starts_with_any(const char *command, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (has_prefix(command, *prefixes) && strchr(" ", command[strlen(*prefixes)]))
            return *prefixes;
    return NULL;
}

static const struct rule *find_rule(const struct permissions *permissions, enum verdict verdict,
    enum action action, const char *subject) {
    for (size_t i = 0; subject && i < permissions->rule_count; i++)
        if (permissions->rules[i].verdict == verdict &&
            rule_matches(&permissions->rules[i], action, subject))
            return &permissions->rules[i];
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
    if (rule == NULL)
        rule = find_rule(permissions, verdict, request->action, request->named);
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
        const char *danger = starts_with_any(command, dangerous);
        if (danger &&
            !(script->understood && find_rule(permissions, VERDICT_ALLOW, ACTION_BASH, command)))
            return danger;
    }
    return NULL;
}

static bool only_inspects(const struct shell_script *script) {
    bool inspects = false;
    STRV_EACH (command, &script->segments) {
        for (const char *const *pattern = not_inspecting; *pattern; pattern++)
            if (fnmatch(*pattern, command, 0) == 0)
                return false;
        if (starts_with_any(command, inspecting))
            inspects = true;
        else if (!starts_with_any(command, beside_inspecting))
            return false;
    }
    return inspects && script->understood;
}

/* Calls that a person would take for the same have the same grant, so grants are only compared. */
static char *grant_for(enum action action, const char *command, bool alone) {
    if (action == ACTION_WEB_FETCH) {
        AUTO_FREE char *host = rule_url_host(command);
        return *host ? xasprintf("WebFetch(domain:%s)", host) : NULL;
    }
    if (action != ACTION_BASH)
        return xasprintf(action == ACTION_MCP ? "MCPTool(%s)" : "Edit(%s)", command);
    const char *end = command + strcspn(command, " ");
    if (starts_with_any(command, filters))
        return xasprintf("Bash(%.*s *)", (int)(end - command), command);
    bool more = starts_with_any(command, with_subcommands);
    while (more && *end == ' ' && end[1] != '-') {
        if (starts_with_any(++end, WORDS("python", "python3", "node", "sh", "bash", "env")))
            break;
        more = starts_with_any(end, with_two);
        end += strspn(end, "-_:0123456789abcdefghijklmnopqrstuvwxyz");
        if (!more && strchr(" ", *end))
            return xasprintf("Bash(%.*s *)", (int)(end - command), command);
    }
    /* Beside others, the same words may do something else, as an interpreter does in a pipe. */
    return strchr(command, '*') || !(alone || has_prefix(command, "cd "))
        ? NULL
        : xasprintf("Bash(%s)", command);
}

/* Whether allow rules and grants cover every part. If not, *lacking is the first one's grant. */
static bool is_granted(const struct permissions *permissions, const struct request *request,
    const struct shell_script *script, char **lacking) {
    bool bash = request->action == ACTION_BASH;
    for (const char *const *part = bash ? strv_items(&script->segments) : WORDS(request->subject);
         *part; part++) {
        AUTO_FREE char *grant = grant_for(request->action, *part, script->segments.len == 1),
                       *wide = xasprintf("%s" GRANT_UNCONFINED, grant ? grant : "");
        if (!find_rule(permissions, VERDICT_ALLOW, request->action, *part) &&
            !strv_has(&permissions->grants, wide) &&
            !(request->confined && strv_has(&permissions->grants, grant))) {
            xreplace(lacking, grant);
            return false;
        }
    }
    return true;
}

static struct decision by_rule(const struct rule *rule) {
    return (struct decision){ rule->verdict,
        .reason = xasprintf("the %s rule %s", verdict_names[rule->verdict], rule->text) };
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
        return (struct decision){ VERDICT_ASK,
            .reason = xasprintf("the %s rule %s, since the text does not show what this runs",
                verdict_names[rule->verdict], rule->text) };
    if (request->against_plan)
        return (struct decision){ VERDICT_ASK,
            .reason = xstrdup("plan mode, since the server does not mark it as read-only") };
    if ((rule = find_allow(permissions, request, script)))
        return by_rule(rule);
    if (action == ACTION_READ || action == ACTION_GREP || action == ACTION_WEB_SEARCH)
        return (struct decision){ VERDICT_ALLOW, .reason = xstrdup("it only reads") };
    if (action == ACTION_SUBAGENT)
        return (
            struct decision){ VERDICT_ALLOW, .reason = xstrdup("its calls are decided in turn") };

    const char *danger = find_danger(permissions, script);
    AUTO_FREE char *grant = NULL;
    if (!danger && (script->plain || action != ACTION_BASH) &&
        is_granted(permissions, request, script, &grant))
        return (struct decision){ VERDICT_ALLOW, .reason = xstrdup("a remembered grant") };
    if (mode == MODE_BYPASS ||
        (mode == MODE_AUTO && request->confined && !request->outward && !danger) ||
        (mode == MODE_ACCEPT_EDITS && action == ACTION_EDIT &&
            (request->confined || path_within(request->subject, permissions->workspace))))
        return (
            struct decision){ VERDICT_ALLOW, .reason = xasprintf("the %s mode", mode_names[mode]) };
    if (request->confined && only_inspects(script))
        return (struct decision){ VERDICT_ALLOW, true, xstrdup("the safe list") };
    if (danger && mode == MODE_AUTO)
        return (struct decision){ VERDICT_ASK,
            .reason = xasprintf("the dangerous list, which has %s", danger) };
    return (struct decision){ VERDICT_ASK, false, xasprintf("the %s mode", mode_names[mode]),
        grant ? xstrdup(grant) : NULL, true };
}

struct decision permissions_decide(
    const struct permissions *permissions, const struct request *request) {
    struct shell_script script = { 0 };
    if (request->action == ACTION_BASH)
        shell_split(request->subject, &script);
    struct decision decision = decide(permissions, request, &script);
    shell_free(&script);
    if (decision.verdict == VERDICT_ASK && permissions->mode == MODE_DONT_ASK)
        decision.verdict = VERDICT_DENY;
    return decision;
}

void decision_free(struct decision *decision) {
    free(decision->reason);
    free(decision->grant);
    *decision = (struct decision){ 0 };
}
