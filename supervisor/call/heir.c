#include "supervisor/includes.h"

/* Flags about the parent's own conversation. Any other may restrict, so it is passed on. */
#define INHERITED \
    "!(single|prompt-*|resume|continue|session-id|fork-session|worktree|ref|agent|role|model|" \
    "leader|publish|trust|check|max-turns|system-prompt-override)"

/* Each would widen a subagent, or make it outlast its task. */
static const char parents_only[] =
    "spawn_subagent request_access ask_user_question enter_plan_mode exit_plan_mode update_goal "
    "scheduler_create scheduler_list scheduler_delete";

int heir_start(const struct strv *arguments) {
    struct strv *flags = launch_pick(INHERITED);
    const char *earlier = pairs_text(arguments, "resume_from");
    PAIRS_EACH (name, value, arguments)
        pairs_add(flags, temp_text("spawn.%s", name), value);
    PAIRS_ADD(flags, "subagent", temp_text("%s/%s/subagents", journal_place(), journal_id),
        "withheld", parents_only, "no-memory", "true", "permission-mode", approval_mode(), "root",
        project_root(), "identity", project_identity(), *earlier ? "resume" : "model",
        *earlier ? earlier : model_name());
    return offspring_start(&(struct offspring){ ui_can_ask() ? FRONT_ATTENDED : FRONT_UNATTENDED,
        .flags = flags, .inherited = pairs_of_sandbox(boundary_now) });
}

void heir_send_settings(struct chan *child) {
    CONFIG_EACH (setting, FROM_ANY, "*")
        chan_send(child, SUP_HEIR_SETTING, NUM(setting->origin), TEXT(setting->file),
            LIST(&setting->key), TEXT(setting->value), LIST(&setting->detail),
            BUF(&setting->content));
}

void heir_on_setting(void *context, struct msg *msg) {
    enum origin origin = (enum origin)msg_num(msg);
    const char *file = msg_text(msg), *const *key = strv_items(msg_list(msg));
    struct setting *setting = config_add(origin, file, key, msg_text(msg));
    strv_set(&setting->detail, msg_list(msg));
    buf_add(&setting->content, MSG_TEXT(msg, 5), msg->field[5].bytes.len);
}

void heir_take_sandbox(void) {
    struct sandbox *sandbox = &boundary_snapshot;
    /* Its directory is a name, which a tool may since have made a link. */
    fatal_if(!sandbox_from_pairs(sandbox, &launch.inherited) ||
            !streq(sandbox->workspace, launch.workspace),
        "the workspace has moved");
    project_adopt(launch_flag("root"), launch_flag("identity"));
    approval_load();
    boundary_renew();
}
