#include "supervisor/includes.h"

void outside_ask(const char *command, ui_answered *answered, void *context) {
    const struct sandbox *now = boundary_sandbox();
    const char *required = config_required("sandbox.allow_outside"), *refusal = NULL;
    AUTO_FREE char *cause = NULL;
    AUTO_STRV struct strv remembered = { 0 };
    if (now->reads != READ_SYSTEM && now->writes != WRITE_TEMP)
        store_recall(project_identity(), "outside", &remembered);
    if (required ? !streq(required, "true") : !profile_is_allowed("off", &cause))
        refusal = "the administrator forbids commands outside the sandbox";
    else if (now->planning || !strv_has(toolset_names(), "run_terminal_command") ||
        approval_denies(ACTION_BASH, command))
        refusal = "plan mode or the session's rules forbid this command";
    else if (!strv_has(&remembered, command) && !ui_can_ask())
        refusal = "nobody is here to approve a command outside the sandbox";
    if (refusal)
        ui_notice(NOTICE_WARNING, "refused %.200s: %s", command, refusal);
    if (refusal || strv_has(&remembered, command))
        answered(context, refusal ? "no" : "remembered", refusal ? refusal : "");
    else
        ui_ask("outside", "Run this outside the sandbox, with all of your access?",
            (struct bytes){ command, strlen(command) },
            WORDS(
                "once", "Yes, once", "always", "Yes, whenever this project asks for exactly this"),
            answered, context);
}

struct cell *outside_open(const char *command, const char *choice, char **cause) {
    AUTO_FREE char *path = store_project_path(project_identity());
    AUDIT("outside", "subject", command, "choice", choice);
    if (streq(choice, "no"))
        return NULL;
    if (streq(choice, "always"))
        store_change(path, NULL, WORDS("directory", project_identity(), "outside", command));
    struct sandbox sandbox = { 0 };
    sandbox_copy(&sandbox, boundary_sandbox());
    sandbox.enabled = false;
    pairs_add(&sandbox.settings, "outside", "true");
    struct cell *cell = cell_new(&sandbox, 0, NULL, cause);
    sandbox_free(&sandbox);
    return cell;
}
