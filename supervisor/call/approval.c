#include "supervisor/includes.h"

#define BYPASS_LOCKED "always-approve is turned off in /etc/kigi/requirements.toml"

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

static void add_rule(enum verdict verdict, struct setting *rule) {
    if (rule->syntax.len == 0)
        splitter_read_rule(rule->value, verdict != VERDICT_ALLOW, &rule->syntax);
    const char *base = config_base(rule), *place = config_place(rule), *text = rule->value;
    const char *fault = permissions_add_rule(&permissions, verdict, &rule->syntax, base);
    STRV_EACH (original, worktree_originals(base))
        permissions_add_rule(&permissions, verdict, &rule->syntax, original);
    if (fault && verdict != VERDICT_ALLOW && !pairs_get(&rule->syntax, "foreign"))
        config_fault("%s: %s rule \"%s\": %s", place, verdict_names[verdict], text, fault);
    else if (fault)
        ui_warn_once("%s: skipping the rule \"%s\": %s", place, text, fault);
}

static enum permission_mode starting_mode(void) {
    const char *asked = launch_flag("permission-mode"), *name = "default";
    CONFIG_EACH (setting, FROM_ANY, "permission.mode")
        if (setting->origin != FROM_UNTRUSTED || streq(setting->value, "dontAsk"))
            name = setting->value;
    if (word_index(mode_names, name) < MODE_DONT_ASK)
        name = either(*strv_items(store_recall(project_identity(), "mode")), name);
    int mode = word_index(mode_names, either(asked, name));
    if (mode != MODE_BYPASS || !permissions.bypass_locked)
        return mode < 0 ? MODE_DEFAULT : (enum permission_mode)mode;
    fatal_if(asked, BYPASS_LOCKED);
    ui_warn_once("ignoring the mode %s: the administrator has turned it off", name);
    return MODE_DEFAULT;
}

void approval_load(void) {
    static size_t seen; /* of the flags, which only grow */
    for (const char *const *flag = strv_items(&launch.flags) + seen; *flag; seen += 2, flag += 2)
        if (word_index(verdict_names, flag[0]) >= 0)
            config_add(FROM_USER, "the command line", WORDS("permission", flag[0]), flag[1]);
    permissions_free(&permissions);
    permissions = (struct permissions){ launch.workspace, launch.home, .split = splitter_split,
        .bypass_locked = streq(config_required("ui.disable_bypass_permissions_mode"), "true") };
    permissions.mode = starting_mode();
    strv_set(&permissions.grants, store_recall(project_identity(), "grant"));
    CONFIG_EACH (rule, FROM_ANY, "permission.*") {
        int verdict = word_index(verdict_names, rule->name + strlen("permission."));
        bool is_rule = verdict >= 0 && (*rule->value || *rule->file != '/'); /* not an empty list */
        if (is_rule && (verdict != VERDICT_ALLOW || rule->origin != FROM_UNTRUSTED))
            add_rule((enum verdict)verdict, rule);
    }
    splitter_stop(); /* so that the person's rules and a project's never share one */
}

void approval_bind(struct sandbox *sandbox) {
    permissions_globs(&permissions, VERDICT_DENY, ACTION_READ, &sandbox->deny);
    permissions_globs(&permissions, VERDICT_DENY, ACTION_EDIT, &sandbox->protect);
}

void approval_exclusions(const char *path, struct strv *options) {
    struct strv *globs = temp_list();
    permissions_globs(&permissions, VERDICT_DENY, ACTION_GREP, globs);
    permissions_globs(&permissions, VERDICT_ASK, ACTION_GREP, globs);
    path = temp_path(path, launch.workspace);
    STRV_EACH (glob, globs)
        if (!glob_covers(glob, path)) /* such a rule decides the call itself */
            pairs_add(options, "exclude", glob);
}

static struct decision decide(const struct request *request) {
    struct decision decision = permissions_decide(&permissions, request);
    temp(decision.reason);
    temp(decision.grant);
    return decision;
}

bool approval_denies(enum action action, const char *subject) {
    return decide(&(struct request){ action, subject }).verdict == VERDICT_DENY;
}

const char *approval_mode(void) {
    return mode_names[permissions.mode];
}

bool approval_set_mode(const char *name) {
    const char *names = "default, acceptEdits, dontAsk, auto or bypassPermissions";
    int mode = word_index(mode_names, name);
    if (mode < 0)
        return failure("\"%s\" is not a mode: use %s", name, names);
    if (mode == MODE_BYPASS && permissions.bypass_locked)
        return failure(BYPASS_LOCKED);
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
    const char *project = project_identity();
    return store_amend(project, NULL, PAIRS("directory", project, name, value));
}

void approval_refuse(struct approval *approval, const char *why) {
    ui_warn("refused %s %.200s: %s", approval->noun, approval->subject, why);
    AUDIT("refusal", "subject", approval->subject, "reason", why);
    approval->done(approval->context,
        temp_text("Refused: %s. Do not try to reach the same end another way.", why));
}

static void on_answer(void *context, const char *choice, const char *reason) {
    struct approval *approval = context;
    JOURNAL_EVENT(0, "approval", "subject", approval->subject, "choice", choice);
    AUDIT("approval", "subject", approval->subject, "choice", choice);
    if (streq(choice, "always") && approval->grant) {
        strv_add(&permissions.grants, approval->grant);
        approval_remember("grant", approval->grant);
    }
    if (streq(choice, "auto"))
        approval_remember("mode", choice);
    if (word_index(mode_names, choice) >= 0)
        approval_set_mode(choice);
    const char *refusal = temp_text("Refused by the person%s%s", *reason ? ": " : ".", reason);
    approval->choice = choice;
    approval->done(approval->context, streq(choice, "no") ? refusal : NULL);
}

void approval_ask(struct approval *approval, const char *kind, const char *title,
    struct bytes detail, const char *const *choices, const char *remedy) {
    if (!ui_can_ask()) {
        approval_refuse(
            approval, temp_text("it needs approval and nobody is here to give it (%s)", remedy));
        return;
    }
    struct buf *text = temp_buf();
    buf_printf(text, "%s%s", approval->subject, detail.len ? "\n" : "");
    buf_add(text, detail.data, detail.len);
    ui_ask(kind, title, buf_bytes(text), choices, on_answer, approval);
    hook_fire("Notification", PAIRS("type", "permission_prompt", "message", title), NULL, NULL);
}

static void ask(struct approval *approval, const struct request *request, struct bytes diff,
    const struct decision *decision) {
    const char *scope = request->confined ? "" : GRANT_UNCONFINED, *reason = decision->reason;
    const char *grant = decision->grant ? temp_text("%s%s", decision->grant, scope) : NULL;
    const char *title = temp_text(decision->by_default ? "%s%s" : "%s%s Asked by %s.",
        actions[request->action].title, request->confined ? "" : " The sandbox is off.", reason);
    const char *remedy = decision->by_default ? "--yolo or an --allow rule would" : reason;
    struct strv *choices = PAIRS("once", "Yes", "always",
        grant ? temp_text("Yes, and remember %s for this project", grant) : NULL);
    if (request->action == ACTION_EDIT && permissions.mode == MODE_DEFAULT)
        pairs_add(choices, mode_names[MODE_ACCEPT_EDITS], "Yes, and all edits in this session");
    if (request->confined && !request->outward && permissions.mode < MODE_DONT_ASK)
        pairs_add(choices, mode_names[MODE_AUTO],
            "Yes, and stop asking in this project about what the sandbox confines");
    xreplace(&approval->grant, grant);
    approval_ask(approval, actions[request->action].kind, title, diff, strv_items(choices),
        grant ? temp_text("%s; none covers %s", remedy, decision->grant) : remedy);
}

void approval_seek(struct approval *approval, const struct request *request, struct bytes diff) {
    struct decision decision = decide(request);
    approval->noun = actions[request->action].noun;
    approval->subject = request->subject;
    approval->inspect_only = decision.verdict == VERDICT_ALLOW && decision.inspect_only;
    if (decision.verdict == VERDICT_ALLOW)
        approval->done(approval->context, NULL);
    else if (decision.verdict == VERDICT_ASK)
        ask(approval, request, diff, &decision);
    else
        approval_refuse(approval, decision.reason);
}
