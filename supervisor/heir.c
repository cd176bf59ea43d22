#include "supervisor/includes.h"

/* Flags about the parent's own conversation. Any other may restrict, so it is passed on. */
#define NOT_INHERITED \
    "@(single|prompt-*|resume|continue|session-id|fork-session|worktree|ref|agent|role|model|" \
    "leader|publish|trust|check|max-turns|system-prompt-override)"
#define SCRIPT_LIMIT (16 << 20)

/* Each would widen a subagent, or make it outlast its task. */
static const char parents_only[] =
    "spawn_subagent request_access ask_user_question enter_plan_mode exit_plan_mode update_goal "
    "scheduler_create scheduler_list scheduler_delete";
static struct strv sandbox_pairs;

static void bequeath(struct strv *estate) {
    sandbox_to_pairs(boundary_sandbox(), estate);
    CONFIG_EACH (setting, FROM_ANY, NULL) {
        STRV_EACH (segment, &setting->key)
            pairs_add(estate, "+key", segment);
        pairs_add_num(estate, "+origin", setting->origin);
        strv_add_all(estate, WORDS("+file", setting->file, "+value", setting->value));
        STRV_EACH (word, &setting->detail)
            pairs_add(estate, "+detail", word);
    }
}

int heir_start(const struct strv *arguments) {
    AUTO_STRV struct strv flags = { 0 }, estate = { 0 };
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
    bequeath(&estate);
    return offspring_start(&(struct offspring){
        ui_can_ask() ? FRONT_ATTENDED : FRONT_UNATTENDED, .flags = &flags, .inherited = &estate });
}

void heir_load(void) {
    AUTO_STRV struct strv key = { 0 };
    struct setting *setting = NULL;
    PAIRS_EACH (name, value, &launch.inherited) {
        if (streq(name, "+key")) {
            strv_add(&key, value);
        } else if (streq(name, "+origin")) {
            setting = config_add((enum origin)strtol(value, NULL, 10), "", strv_items(&key), "");
            strv_free(&key);
        } else if (*name != '+' || setting == NULL) {
            pairs_add(&sandbox_pairs, name, value);
        } else if (streq(name, "+detail")) {
            strv_add(&setting->detail, value);
        } else {
            xreplace(streq(name, "+file") ? &setting->file : &setting->value, value);
        }
    }
    CONFIG_EACH (script, FROM_PROJECT, "script") {
        AUTO_FREE char *copy = xasprintf("%s/projects/scripts/%s", launch.kigi_home, script->value);
        if (!file_read(AT_FDCWD, copy, SCRIPT_LIMIT, &script->content))
            fatal("the approved copy of %s is lost: %m", script->file);
    }
    project_adopt(launch_flag("root"), launch_flag("identity"));
}

void heir_take_sandbox(void) {
    struct sandbox *sandbox = boundary_snapshot();
    /* Its directory is a name, which a tool may since have made a link. */
    if (!sandbox_from_pairs(sandbox, &sandbox_pairs) ||
        !streq(sandbox->workspace, launch.workspace))
        fatal("the workspace has moved");
    approval_load();
    boundary_renew();
}
