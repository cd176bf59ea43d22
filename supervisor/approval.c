#include "supervisor/includes.h"

static const struct {
    const char *kind, *title, *noun;
} actions[] = {
    [ACTION_BASH] = { "command", "Run this command?", "the command" },
    [ACTION_READ] = { "read", "Read this path?", "reading" },
    [ACTION_GREP] = { "read", "Search this path?", "searching" },
    [ACTION_EDIT] = { "edit", "Make this edit?", "editing" },
    [ACTION_WEB_FETCH] = { "fetch", "Fetch this page?", "fetching" },
    [ACTION_WEB_SEARCH] = { "fetch", "Search the web for this?", "the search" },
    [ACTION_MCP] = { "mcp", "Use this tool of an MCP server?", "the tool" },
    [ACTION_SUBAGENT] = { "confirm", "Start this type of subagent?", "the subagent" },
};

static struct permissions permissions;

static bool bypass_is_locked(void) {
    return streq(config_required("ui.disable_bypass_permissions_mode"), "true");
}

static void add_rule(enum verdict verdict, const char *text, const char *base, const char *place) {
    AUTO_FREE char *cause = NULL;
    enum rule_status status = permissions_add_rule(&permissions, verdict, text, base, &cause);
    AUTO_STRV struct strv originals = { 0 };
    if (status == RULE_ADDED)
        worktree_originals(base, &originals);
    STRV_EACH (original, &originals)
        permissions_add_rule(&permissions, verdict, text, original, &cause);
    if (status == RULE_MALFORMED && verdict != VERDICT_ALLOW)
        config_fault("%s: %s rule \"%s\": %s", place, verdict_names[verdict], text, cause);
    else if (status != RULE_ADDED)
        session_warn_once("%s: skipping the rule \"%s\": %s", place, text, cause);
}

static enum permission_mode starting_mode(const char *remembered) {
    const char *asked = launch_flag("permission-mode");
    const char *name = "default";
    CONFIG_EACH (setting, FROM_ANY, "permission.mode")
        if (setting->origin != FROM_UNTRUSTED || streq(setting->value, "dontAsk"))
            name = setting->value;
    if (remembered && word_index(mode_names, name) < MODE_DONT_ASK)
        name = remembered;
    int mode = word_index(mode_names, asked ? asked : name);
    if (mode == MODE_BYPASS && bypass_is_locked()) {
        if (asked)
            fatal("always-approve is turned off in /etc/kigi/requirements.toml");
        session_warn_once("ignoring the mode %s: the administrator has turned it off", name);
        return MODE_DEFAULT;
    }
    return mode < 0 ? MODE_DEFAULT : (enum permission_mode)mode;
}

void approval_load(void) {
    AUTO_STRV struct strv mode = { 0 };
    store_recall(project_identity(), "mode", &mode);
    permissions_free(&permissions);
    permissions = (struct permissions){ .workspace = launch.workspace,
        .home = launch.home,
        .split = splitter_split,
        .bypass_locked = bypass_is_locked(),
        .mode = starting_mode(strv_items(&mode)[0]) };
    store_recall(project_identity(), "grant", &permissions.grants);

    for (enum verdict verdict = VERDICT_ALLOW; verdict <= VERDICT_DENY; verdict++) {
        AUTO_FREE char *name = xasprintf("permission.%s", verdict_names[verdict]);
        CONFIG_EACH (rule, verdict == VERDICT_ALLOW ? FROM_ANY & ~FROM_UNTRUSTED : FROM_ANY, name) {
            AUTO_FREE char *base = config_base(rule),
                           *place = xasprintf("%s:%d", rule->file, (int)rule->line);
            if (*rule->value)
                add_rule(verdict, rule->value, base, place);
        }
        PAIRS_EACH (flag, text, &launch.flags)
            if (streq(flag, verdict_names[verdict]))
                add_rule(verdict, text, launch.workspace, "the command line");
    }
}

void approval_bind(struct sandbox *sandbox) {
    permissions_globs(&permissions, VERDICT_DENY, ACTION_READ, &sandbox->deny);
    permissions_globs(&permissions, VERDICT_DENY, ACTION_EDIT, &sandbox->protect);
}

void approval_exclusions(const char *path, struct strv *options) {
    AUTO_STRV struct strv globs = { 0 };
    AUTO_FREE char *named = path_normal(path, launch.workspace, launch.home);
    permissions_globs(&permissions, VERDICT_DENY, ACTION_GREP, &globs);
    permissions_globs(&permissions, VERDICT_ASK, ACTION_GREP, &globs);
    STRV_EACH (glob, &globs)
        if (!glob_covers(glob, named)) /* such a rule decides the call itself */
            pairs_add(options, "exclude", glob);
}

bool approval_denies(enum action action, const char *subject) {
    struct decision decision =
        permissions_decide(&permissions, &(struct request){ action, subject });
    bool denied = decision.verdict == VERDICT_DENY;
    decision_free(&decision);
    return denied;
}

enum permission_mode approval_mode(void) {
    return permissions.mode;
}

bool approval_set_mode(const char *name, char **cause) {
    int mode = word_index(mode_names, name);
    if (mode < 0)
        return fail(cause,
            "\"%s\" is not a mode: use default, acceptEdits, dontAsk, auto or "
            "bypassPermissions",
            name);
    if (mode == MODE_BYPASS && bypass_is_locked())
        return fail(cause, "always-approve is turned off in /etc/kigi/requirements.toml");
    JOURNAL_EVENT(0, "mode", "mode", name);
    AUDIT("mode", "mode", name);
    permissions.mode = (enum permission_mode)mode;
    /* As if given at launch, so that reloading the rules keeps it. */
    pairs_add(&launch.flags, "permission-mode", name);
    subagent_share_mode();
    session_send_status();
    return true;
}

bool approval_remember(const char *name, const char *value) {
    AUDIT("grant", name, value, "scope", "project");
    return store_amend(
        project_identity(), NULL, WORDS("directory", project_identity(), name, value));
}

void approval_refuse(struct approval *approval, const char *why) {
    AUTO_FREE char *refusal =
        xasprintf("Refused: %s. Do not try to reach the same end another way.", why);
    ui_notice(NOTICE_WARNING, "refused %s %.200s: %s", approval->noun, approval->subject, why);
    AUDIT("refusal", "subject", approval->subject, "reason", why);
    approval->done(approval->context, refusal);
}

static void on_answer(void *context, const char *choice, const char *reason) {
    struct approval *approval = context;
    AUTO_FREE char *cause = NULL;
    JOURNAL_EVENT(0, "approval", "subject", approval->subject, "choice", choice);
    AUDIT("approval", "subject", approval->subject, "choice", choice);
    if (streq(choice, "always") && approval->grant) {
        strv_add(&permissions.grants, approval->grant);
        approval_remember("grant", approval->grant);
    }
    if (streq(choice, "auto"))
        approval_remember("mode", choice);
    if (word_index(mode_names, choice) >= 0)
        approval_set_mode(choice, &cause);
    AUTO_FREE char *refusal = xasprintf("Refused by the person%s%s", *reason ? ": " : ".", reason);
    approval->choice = choice;
    approval->done(approval->context, streq(choice, "no") ? refusal : NULL);
}

void approval_ask(struct approval *approval, const char *kind, const char *title,
    struct bytes detail, const char *const *choices, const char *remedy) {
    AUTO_BUF struct buf text = { 0 };
    if (!ui_can_ask()) {
        buf_printf(&text, "it needs approval and nobody is here to give it (%s)", remedy);
        approval_refuse(approval, text.data);
        return;
    }
    buf_printf(&text, "%s%s", approval->subject, detail.len ? "\n" : "");
    buf_add(&text, detail.data, detail.len);
    ui_ask(kind, title, (struct bytes){ buf_text(&text), text.len }, choices, on_answer, approval);
    hook_fire("Notification", WORDS("type", "permission_prompt", "message", title), NULL, NULL);
}

static void ask(struct approval *approval, const struct request *request, struct bytes diff,
    const struct decision *decision) {
    const char *scope = request->confined ? "" : GRANT_UNCONFINED;
    AUTO_FREE char *grant = decision->grant ? xasprintf("%s%s", decision->grant, scope) : NULL;
    AUTO_STRV struct strv choices = { 0 };
    AUTO_FREE char *always =
        grant ? xasprintf("Yes, and remember %s for this project", grant) : NULL;
    AUTO_FREE char *title = xasprintf(decision->by_default ? "%s%s" : "%s%s Asked by %s.",
        actions[request->action].title, request->confined ? "" : " The sandbox is off.",
        decision->reason);
    AUTO_FREE char *remedy = xasprintf(grant ? "%s; none covers %s" : "%s",
        decision->by_default ? "--yolo or an --allow rule would" : decision->reason,
        decision->grant);
    xreplace(&approval->grant, grant);

    pairs_add(&choices, "once", "Yes");
    pairs_add(&choices, "always", always);
    if (request->action == ACTION_EDIT && permissions.mode == MODE_DEFAULT)
        pairs_add(&choices, mode_names[MODE_ACCEPT_EDITS], "Yes, and all edits in this session");
    if (request->confined && !request->outward && permissions.mode < MODE_DONT_ASK)
        pairs_add(&choices, mode_names[MODE_AUTO],
            "Yes, and stop asking in this project about what the sandbox confines");
    approval_ask(
        approval, actions[request->action].kind, title, diff, strv_items(&choices), remedy);
}

void approval_seek(struct approval *approval, const struct request *request, struct bytes diff) {
    struct decision decision = permissions_decide(&permissions, request);
    approval->noun = actions[request->action].noun;
    approval->subject = request->subject;
    approval->inspect_only = decision.verdict == VERDICT_ALLOW && decision.inspect_only;
    if (decision.verdict == VERDICT_ALLOW)
        approval->done(approval->context, NULL);
    else if (decision.verdict == VERDICT_ASK)
        ask(approval, request, diff, &decision);
    else
        approval_refuse(approval, decision.reason);
    decision_free(&decision);
}
