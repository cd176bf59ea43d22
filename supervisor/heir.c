#include "supervisor/includes.h"

/* Flags about the parent's own conversation. Any other may restrict, so it is passed on. */
#define NOT_INHERITED \
    "@(single|prompt-*|resume|continue|session-id|fork-session|worktree|ref|agent|role|model|" \
    "leader|publish|trust|check|max-turns|system-prompt-override)"

/* Each would widen a subagent, or make it outlast its task. */
static const char parents_only[] =
    "spawn_subagent request_access ask_user_question enter_plan_mode exit_plan_mode update_goal "
    "scheduler_create scheduler_list scheduler_delete";

int heir_start(const struct strv *arguments) {
    AUTO_STRV struct strv flags = { 0 }, sandbox = { 0 };
    AUTO_FREE char *place = journal_place(),
                   *shelf = xasprintf("%s/%s/subagents", place, journal_id());
    const char *earlier = pairs_text(arguments, "resume_from");
    PAIRS_EACH (flag, value, &launch.flags)
        pairs_add(&flags, flag, fnmatch(NOT_INHERITED, flag, FNM_EXTMATCH) ? value : NULL);
    PAIRS_EACH (name, value, arguments) {
        AUTO_FREE char *flag = xasprintf("spawn.%s", name);
        pairs_add(&flags, flag, value);
    }
    strv_add_all(&flags,
        WORDS("subagent", shelf, "withheld", parents_only, "no-memory", "true", "permission-mode",
            mode_names[approval_mode()], "root", project_root(), "identity", project_identity(),
            *earlier ? "resume" : "model", *earlier ? earlier : model_name()));
    sandbox_to_pairs(boundary_sandbox(), &sandbox);
    return offspring_start(&(struct offspring){
        ui_can_ask() ? FRONT_ATTENDED : FRONT_UNATTENDED, .flags = &flags, .inherited = &sandbox });
}

void heir_send_settings(struct chan *child) {
    CONFIG_EACH (setting, FROM_ANY, NULL)
        chan_send(child, SUP_HEIR_SETTING, NUM(setting->origin), TEXT(setting->file),
            LIST(&setting->key), TEXT(setting->value), LIST(&setting->detail),
            BUF(&setting->content));
}

bool heir_on_setting(void *context, struct msg *msg) {
    enum origin origin = (enum origin)msg_num(msg);
    const char *file = msg_text(msg), *const *key = strv_items(msg_list(msg));
    struct setting *setting = config_add(origin, file, key, msg_text(msg));
    strv_add_all(&setting->detail, strv_items(msg_list(msg)));
    buf_add(&setting->content, msg->field[5].bytes.data, msg->field[5].bytes.len);
    return true;
}

void heir_load(void) {
    project_adopt(launch_flag("root"), launch_flag("identity"));
}

void heir_take_sandbox(void) {
    struct sandbox *sandbox = boundary_snapshot();
    /* Its directory is a name, which a tool may since have made a link. */
    if (!sandbox_from_pairs(sandbox, &launch.inherited) ||
        !streq(sandbox->workspace, launch.workspace))
        fatal("the workspace has moved");
    approval_load();
    boundary_renew();
}
