#include "supervisor/includes.h"

static bool wants_host(const struct call *call) {
    return *pairs_text(&call->arguments, "host");
}

static bool wants_writing(const struct call *call) {
    return streq(pairs_get(&call->arguments, "write"), "true");
}

/* Alters a draft as the call asks, or says why that cannot be. */
static bool widen(const struct call *call, struct sandbox *draft, char **cause) {
    const char *subject = call->subject;
    if (wants_host(call))
        return profile_allow_host(draft, subject, cause) && network_may_grant(subject, cause);
    STRV_EACH (glob, &boundary_sandbox()->deny)
        if (glob_covers(glob, subject))
            return fail(
                cause, "%s is denied by the configuration, which no grant overrides", subject);
    if (wants_writing(call) && draft->planning)
        return fail(cause, "nothing can be made writable in plan mode");
    if (wants_writing(call))
        return profile_add_directory(draft, subject, cause);
    /* There the grant would add nothing, and take away writing. */
    if (path_within(subject, launch.workspace) && !strstr(subject, "/.env"))
        return fail(cause, "%s is in the workspace, and needs no grant", subject);
    return profile_grant(draft, subject, false, cause);
}

static void on_access_decided(void *context, const char *refusal) {
    struct call *call = context;
    struct sandbox draft = { 0 };
    AUTO_FREE char *cause = NULL;
    const char *granted = "Granted.";
    if (refusal) {
        cause = xstrdup(refusal);
    } else if (wants_host(call)) {
        network_grant(WORDS(call->subject), call->approval.choice, &cause);
    } else {
        granted =
            "Granted. Servers that you started earlier are out of reach now; start them again.";
        boundary_draft(&draft);
        if (widen(call, &draft, &cause))
            boundary_change(&draft, "grant", &cause);
        else
            sandbox_free(&draft);
    }
    call_finish(call, cause ? "refused" : "done", cause ? cause : granted);
}

void consent_access(struct call *call) {
    struct sandbox draft = { 0 };
    AUTO_FREE char *cause = NULL, *why = xasprintf("The model's reason: %s", call->subject);
    AUTO_FREE char *path =
        path_normal(pairs_text(&call->arguments, "path"), launch.workspace, launch.home);
    struct bytes detail = { why, strlen(why) };
    xreplace(&call->subject, wants_host(call) ? pairs_get(&call->arguments, "host") : path);
    call->approval = (struct approval){ on_access_decided, call, "access to", call->subject };
    boundary_draft(&draft);
    if (!widen(call, &draft, &cause))
        call_finish(call, "refused", cause);
    else if (wants_host(call))
        approval_ask(&call->approval, "host", "Let tools connect to this host?", detail,
            network_choices + 2, "the person can pass --allow-host");
    else
        approval_ask(&call->approval, "path",
            wants_writing(call) ? "Let tools change this path?" : "Let tools read this path?",
            detail, WORDS("session", "Yes, for this session"),
            wants_writing(call) ? "the person can pass --add-dir"
                                : "the person can pass a profile with read_only");
    sandbox_free(&draft);
}

static void on_outside_decided(void *context, const char *refusal) {
    struct call *call = context;
    struct sandbox sandbox = { 0 };
    AUTO_FREE char *cause = NULL;
    const char *choice = call->approval.choice ? call->approval.choice : "remembered";
    AUDIT("outside", "subject", call->subject, "choice", refusal ? "no" : choice);
    if (streq(choice, "always"))
        approval_remember("outside", call->subject);
    sandbox_copy(&sandbox, boundary_sandbox());
    sandbox.enabled = false;
    pairs_add(&sandbox.settings, "outside", "true");
    call->outside = refusal ? NULL : cell_new(&sandbox, 0, NULL, &cause);
    sandbox_free(&sandbox);
    call_decided(call, refusal ? refusal : cause);
}

void consent_outside(struct call *call) {
    const struct sandbox *now = boundary_sandbox();
    const char *required = config_required("sandbox.allow_outside");
    AUTO_FREE char *cause = NULL;
    AUTO_STRV struct strv remembered = { 0 };
    call->approval = (struct approval){ on_outside_decided, call, "the command", call->subject };
    if (now->reads != READ_SYSTEM && now->writes != WRITE_TEMP)
        store_recall(project_identity(), "outside", &remembered);
    if (required ? !streq(required, "true") : !profile_is_allowed("off", &cause))
        approval_refuse(&call->approval, "the administrator forbids commands outside the sandbox");
    else if (now->planning || !strv_has(toolset_names(), "run_terminal_command") ||
        approval_denies(ACTION_BASH, call->subject))
        approval_refuse(&call->approval, "plan mode or the session's rules forbid this command");
    else if (strv_has(&remembered, call->subject))
        on_outside_decided(call, NULL);
    else
        approval_ask(&call->approval, "outside",
            "Run this outside the sandbox, with all of your access?", (struct bytes){ 0 },
            WORDS(
                "once", "Yes, once", "always", "Yes, whenever this project asks for exactly this"),
            "no flag lets a command out of the sandbox");
}

/* Every later session reads global memory. */
void consent_memory(struct call *call) {
    AUTO_BUF struct buf shown = { 0 };
    PAIRS_EACH (name, value, &call->arguments)
        buf_printf(&shown, "%s: %s\n", streq(name, "old_text") ? "remove" : name, value);
    call->approval = (struct approval){ call_decided, call, "the change to", "global memory" };
    if (memory_writes_global(call->tool->name, &call->arguments))
        approval_ask(&call->approval, "memory", "Change the memory that every project shares?",
            (struct bytes){ shown.data, shown.len }, WORDS("yes", "Yes"), "no flag would");
    else
        call_decided(call, NULL);
}

bool plan_command(const struct strv *words, char **cause) {
    struct sandbox draft = { 0 };
    if (launch_flag("no-plan"))
        return fail(cause, "plan mode is turned off by --no-plan");
    boundary_draft(&draft);
    draft.planning = !streq(words->item[0], "off");
    return boundary_change(&draft, "plan", cause);
}

/* A choice is named for the state that it leads to. */
static void on_plan_answered(void *call, const char *choice, const char *words) {
    AUTO_FREE char *cause = NULL;
    bool agreed =
        !streq(choice, "no") && plan_command(&(struct strv){ (char **)WORDS(choice), 1 }, &cause);
    AUTO_FREE char *text =
        xasprintf("The person %s. Plan mode is %s.%s%s", agreed ? "agreed" : "did not agree",
            boundary_sandbox()->planning ? "on" : "off", *words ? " They say:\n" : "", words);
    call_finish(call, agreed ? "done" : "refused", cause ? cause : text);
}

/* The agent offers enter_plan_mode only where a person is there. */
void consent_plan(struct call *call) {
    AUTO_FREE char *path = journal_path("plan.md");
    const char *plan = pairs_get(&call->arguments, "plan");
    const char *shown = plan ? plan : "Tools could change nothing until you approve a plan.";
    if (plan && path && !file_replace(path, plan, strlen(plan)))
        call_finish(call, "refused", "The plan cannot be saved.");
    else if (!ui_can_ask())
        call_finish(call, "refused", "Saved. Nobody can approve it: give it as your answer.");
    else
        ui_ask(plan ? "plan" : "mode", plan ? "Go ahead with this plan?" : "Plan first?",
            (struct bytes){ shown, strlen(shown) }, WORDS(plan ? "off" : "on", "Yes"),
            on_plan_answered, call);
}

static void on_question_answered(void *call, const char *choice, const char *reason) {
    const char *answer = streq(choice, "no") ? reason : choice + 1;
    AUTO_FREE char *text =
        xasprintf(*answer ? "The person answered: %s" : "The person gave no answer.%s", answer);
    call_finish(call, "done", text);
}

void consent_question(struct call *call) {
    AUTO_STRV struct strv options = { 0 }, choices = { 0 };
    strv_split(&options, pairs_text(&call->arguments, "options"), "\n");
    /* The mark keeps an option from posing as the refusal. */
    STRV_EACH (option, &options) {
        strv_adopt(&choices, xasprintf("=%s", option));
        strv_add(&choices, option);
    }
    ui_ask("question", "The model asks", (struct bytes){ call->subject, strlen(call->subject) },
        strv_items(&choices), on_question_answered, call);
}
