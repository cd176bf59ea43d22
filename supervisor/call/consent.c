#include "supervisor/includes.h"

static bool wants_host(const struct call *call) {
    return *pairs_text(&call->arguments, "host");
}

static bool wants_writing(const struct call *call) {
    return pairs_is(&call->arguments, "write", "true");
}

/* Alters a draft as the call asks. */
static bool widen(const struct call *call, struct sandbox *draft) {
    const char *subject = call->subject;
    if (wants_host(call))
        return profile_allow_host(draft, subject) && network_may_grant(subject);
    STRV_EACH (glob, &boundary_now->deny)
        if (glob_covers(glob, subject))
            return failure("%s is denied by the configuration, which no grant overrides", subject);
    if (wants_writing(call) && draft->planning)
        return failure("nothing can be made writable in plan mode");
    if (wants_writing(call))
        return profile_add_directory(draft, subject);
    /* There the grant would add nothing, and take away writing. */
    if (path_within(subject, launch.workspace) && !strstr(subject, "/.env"))
        return failure("%s is in the workspace, and needs no grant", subject);
    return profile_grant(draft, subject, false);
}

static void on_access_decided(void *context, const char *refusal) {
    struct call *call = context;
    struct sandbox *draft = temp_sandbox(&boundary_snapshot);
    if (!refusal && wants_host(call) && network_grant(WORDS(call->subject), call->approval.choice))
        call_finish(call, "done", "Granted.");
    else if (!refusal && !wants_host(call) && widen(call, draft) && boundary_change(draft, "grant"))
        call_finish(call, "done",
            "Granted. Servers that you started earlier are out of reach now; start them again.");
    else
        call_finish(call, "refused", either(refusal, last_failure));
}

void consent_access(struct call *call) {
    struct bytes why = bytes_of(temp_text("The model's reason: %s", call->subject));
    const char *path = temp_path(pairs_text(&call->arguments, "path"), launch.workspace);
    xreplace(&call->subject, wants_host(call) ? pairs_get(&call->arguments, "host") : path);
    call->approval = (struct approval){ on_access_decided, call, "access to", call->subject };
    const char *const *yes = WORDS("session", "Yes, for this session");
    if (!widen(call, temp_sandbox(&boundary_snapshot)))
        call_finish(call, "refused", last_failure);
    else if (wants_host(call))
        approval_ask(&call->approval, "host", "Let tools connect to this host?", why,
            network_choices + 2, "the person can pass --allow-host");
    else if (wants_writing(call))
        approval_ask(&call->approval, "path", "Let tools change this path?", why, yes,
            "the person can pass --add-dir");
    else
        approval_ask(&call->approval, "path", "Let tools read this path?", why, yes,
            "the person can pass a profile with read_only");
}

static void on_outside_decided(void *context, const char *refusal) {
    struct call *call = context;
    struct sandbox *sandbox = temp_sandbox(boundary_now);
    const char *choice = either(call->approval.choice, "remembered");
    AUDIT("outside", "subject", call->subject, "choice", refusal ? "no" : choice);
    if (streq(choice, "always"))
        approval_remember("outside", call->subject);
    sandbox->enabled = false;
    pairs_add(&sandbox->settings, "outside", "true");
    call->outside = refusal ? NULL : cell_new(sandbox, 0, NULL);
    call_decided(call, call->outside ? NULL : either(refusal, last_failure));
}

void consent_outside(struct call *call) {
    const struct sandbox *now = boundary_now;
    const char *required = config_required("sandbox.allow_outside");
    call->approval = (struct approval){ on_outside_decided, call, "the command", call->subject };
    if (required ? !streq(required, "true") : !profile_is_allowed("off"))
        approval_refuse(&call->approval, "the administrator forbids commands outside the sandbox");
    else if (now->planning || !strv_has(&toolset, "run_terminal_command") ||
        approval_denies(ACTION_BASH, call->subject))
        approval_refuse(&call->approval, "plan mode or the session's rules forbid this command");
    else if (now->reads != READ_SYSTEM && now->writes != WRITE_TEMP &&
        strv_has(store_recall(project_identity(), "outside"), call->subject))
        on_outside_decided(call, NULL);
    else
        approval_ask(&call->approval, "outside",
            "Run this outside the sandbox, with all of your access?", bytes_of(""),
            WORDS(
                "once", "Yes, once", "always", "Yes, whenever this project asks for exactly this"),
            "no flag lets a command out of the sandbox");
}

/* Every later session reads global memory. */
void consent_memory(struct call *call) {
    struct buf *shown = temp_buf();
    PAIRS_EACH (name, value, &call->arguments)
        buf_printf(shown, "%s: %s\n", streq(name, "old_text") ? "remove" : name, value);
    call->approval = (struct approval){ call_decided, call, "the change to", "global memory" };
    if (memory_writes_global(call->tool->name, &call->arguments))
        approval_ask(&call->approval, "memory", "Change the memory that every project shares?",
            buf_bytes(shown), WORDS("yes", "Yes"), "no flag would");
    else
        call_decided(call, NULL);
}

bool plan_command(const struct strv *words) {
    struct sandbox *draft = temp_sandbox(&boundary_snapshot);
    draft->planning = !streq(words->item[0], "off");
    return launch_flag("no-plan") ? failure("plan mode is turned off by --no-plan") != NULL
                                  : boundary_change(draft, "plan");
}

/* A choice is named for the state that it leads to. */
static void on_plan_answered(void *call, const char *choice, const char *words) {
    bool agreed = !streq(choice, "no");
    if (agreed && !plan_command(temp_split(choice, "")))
        call_finish(call, "refused", last_failure);
    else
        call_finish(call, agreed ? "done" : "refused",
            temp_text("The person %s. Plan mode is %s.%s%s", agreed ? "agreed" : "did not agree",
                boundary_now->planning ? "on" : "off", *words ? " They say:\n" : "", words));
}

/* The agent offers enter_plan_mode only where a person is there. */
void consent_plan(struct call *call) {
    const char *plan = pairs_get(&call->arguments, "plan"), *path = journal_path("plan.md");
    const char *shown = either(plan, "Tools could change nothing until you approve a plan.");
    if (plan && path && !file_replace(path, plan, strlen(plan)))
        call_finish(call, "refused", "The plan cannot be saved.");
    else if (!ui_can_ask())
        call_finish(call, "refused", "Saved. Nobody can approve it: give it as your answer.");
    else
        ui_ask(plan ? "plan" : "mode", plan ? "Go ahead with this plan?" : "Plan first?",
            bytes_of(shown), WORDS(plan ? "off" : "on", "Yes"), on_plan_answered, call);
}

static void on_question_answered(void *call, const char *choice, const char *reason) {
    const char *answer = streq(choice, "no") ? reason : choice + 1;
    call_finish(call, "done",
        *answer ? temp_text("The person answered: %s", answer) : "The person gave no answer.");
}

void consent_question(struct call *call) {
    struct strv *choices = temp_list();
    /* The mark keeps an option from posing as the refusal. */
    STRV_EACH (option, temp_split(pairs_get(&call->arguments, "options"), "\n"))
        pairs_add(choices, temp_text("=%s", option), option);
    ui_ask("question", "The model asks", bytes_of(call->subject), strv_items(choices),
        on_question_answered, call);
}
