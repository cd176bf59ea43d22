#include "supervisor/includes.h"

struct pending {
    LIST_ENTRY(pending) link;
    char *subject, *grant;
    approval_done *done;
    void *context;
};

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
static LIST_HEAD(, pending) waiting = LIST_HEAD_INITIALIZER(waiting);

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

static void remember(const char *name, const char *value) {
    AUTO_FREE char *path = store_project_path(project_identity());
    store_change(path, NULL, WORDS("directory", project_identity(), name, value));
    AUDIT("grant", name, value, "scope", "project");
}

static void drop_pending(struct pending *pending) {
    LIST_REMOVE(pending, link);
    free(pending->subject);
    free(pending->grant);
    free(pending);
}

static void on_answer(void *context, const char *choice, const char *reason) {
    struct pending *pending = context, asked = *pending;
    AUTO_FREE char *cause = NULL;
    JOURNAL_EVENT(0, "approval", "subject", pending->subject, "choice", choice);
    AUDIT("approval", "subject", pending->subject, "choice", choice);
    if (streq(choice, "always")) {
        strv_add(&permissions.grants, pending->grant);
        remember("grant", pending->grant);
    }
    if (streq(choice, "auto"))
        remember("mode", choice);
    if (word_index(mode_names, choice) >= 0)
        approval_set_mode(choice, &cause);
    AUTO_FREE char *refusal =
        xasprintf("The person refused this call%s%s", *reason ? ": " : ".", reason);
    drop_pending(pending);
    asked.done(asked.context, false, streq(choice, "no") ? refusal : NULL);
}

static void ask(const struct request *request, struct bytes diff, const struct decision *decision,
    struct pending *pending) {
    const char *scope = request->confined ? "" : GRANT_UNCONFINED;
    char *grant = decision->grant ? xasprintf("%s%s", decision->grant, scope) : NULL;
    AUTO_STRV struct strv choices = { 0 };
    AUTO_BUF struct buf shown = { 0 };
    AUTO_FREE char *always =
        grant ? xasprintf("Yes, and remember %s for this project", grant) : NULL;
    AUTO_FREE char *title = xasprintf(decision->by_default ? "%s%s" : "%s%s Asked by %s.",
        actions[request->action].title, request->confined ? "" : " The sandbox is off.",
        decision->reason);
    pending->subject = xstrdup(request->subject);
    pending->grant = grant;
    LIST_INSERT_HEAD(&waiting, pending, link);

    pairs_add(&choices, "once", "Yes");
    pairs_add(&choices, "always", always);
    if (request->action == ACTION_EDIT && permissions.mode == MODE_DEFAULT)
        pairs_add(&choices, mode_names[MODE_ACCEPT_EDITS], "Yes, and all edits in this session");
    if (request->confined && !request->outward && permissions.mode < MODE_DONT_ASK)
        pairs_add(&choices, mode_names[MODE_AUTO],
            "Yes, and stop asking in this project about what the sandbox confines");
    buf_printf(&shown, "%s%s", request->subject, diff.len ? "\n" : "");
    buf_add(&shown, diff.data, diff.len);
    ui_ask(actions[request->action].kind, title, (struct bytes){ buf_text(&shown), shown.len },
        strv_items(&choices), on_answer, pending);
    hook_fire("Notification", WORDS("type", "permission_prompt", "message", title), NULL, NULL);
}

void approval_seek(
    const struct request *request, struct bytes diff, approval_done *done, void *context) {
    struct decision decision = permissions_decide(&permissions, request);
    if (decision.verdict == VERDICT_ALLOW) {
        done(context, decision.inspect_only, NULL);
    } else if (decision.verdict == VERDICT_ASK && ui_can_ask()) {
        struct pending *pending = xcalloc(1, sizeof(*pending));
        *pending = (struct pending){ .done = done, .context = context };
        ask(request, diff, &decision, pending);
    } else {
        AUTO_FREE char *why = decision.verdict == VERDICT_DENY
            ? xstrdup(decision.reason)
            : xasprintf("it needs approval and nobody is here to give it (%s%s%s)",
                  decision.by_default ? "--yolo or an --allow rule would" : decision.reason,
                  decision.grant ? "; none covers " : "", decision.grant ? decision.grant : "");
        AUTO_FREE char *refusal =
            xasprintf("Refused: %s. Do not try to reach the same end another way.", why);
        ui_notice(NOTICE_WARNING, "refused %s %.200s: %s", actions[request->action].noun,
            request->subject, why);
        AUDIT("refusal", "subject", request->subject, "reason", why);
        done(context, false, refusal);
    }
    decision_free(&decision);
}

void approval_withdraw(const void *context) {
    struct pending *pending = NULL, *next = NULL;
    LIST_FOREACH_SAFE (pending, &waiting, link, next)
        if (pending->context == context) {
            ui_withdraw(pending);
            drop_pending(pending);
        }
}
