#include "supervisor/includes.h"

#define SET_BY_TYPE "@(model|effort|max-turns|withheld|deny|worktree|role|spawn.place)"

void agent_type_describe(struct strv *arguments) {
    CONFIG_EACH (setting, FROM_TRUSTED, NULL)
        if (has_prefix(setting->name, "subagents."))
            strv_add_all(arguments, WORDS("file", setting->file, setting->name, setting->value));
    pairs_add(arguments, "agent", launch_variable("KIGI_AGENT"));
    PAIRS_EACH (flag, value, &launch.flags)
        if (!fnmatch("@(agent?(s)|subagent|spawn.*|*-tools|model|effort)", flag, FNM_EXTMATCH))
            pairs_add(arguments, flag, value);
    pairs_add(arguments, "spawns", strv_has(toolset_names(), "spawn_subagent") ? "true" : NULL);
}

struct chan *agent_type_list(struct job *job, char **cause) {
    agent_type_describe(&job->options);
    return job_in_cell(job, boundary_cell(false, cause));
}

static void on_decided(void *allowed, const char *refusal) {
    if (refusal)
        fatal("%s", refusal);
    *(bool *)allowed = true;
}

/* Only now is the type known, whatever name the call gave it by, if any. */
static void seek_approval(const struct strv *facts) {
    const char *task = pairs_text(&launch.flags, "spawn.prompt");
    struct request request = { ACTION_SUBAGENT, pairs_text(facts, "had.type"),
        pairs_get(facts, "qualified"), boundary_sandbox()->enabled };
    bool allowed = false;
    struct approval approval = { on_decided, &allowed };
    approval_seek(&approval, &request, (struct bytes){ task, strlen(task) });
    session_wait(&allowed);
    free(approval.grant);
}

void agent_type_apply(void) {
    AUTO_STRV struct strv arguments = { 0 }, facts = { 0 };
    AUTO_FREE char *record = launch_flag("subagent") ? journal_path("agent.json") : NULL;
    char *cause = NULL;
    if (!launch_flag("agent") && !launch_variable("KIGI_AGENT") && !launch_flag("agents") &&
        !launch_flag("subagent"))
        return;
    if (record)
        store_require(record, &arguments);
    agent_type_describe(&arguments);
    struct cell *cell = boundary_cell(false, &cause);
    if (!cell || !cell_query(cell, "agent-type", &arguments, &facts, NULL, &cause))
        fatal("%s", cause);
    PAIRS_EACH (fact, value, &facts)
        pairs_add(&launch.flags, fact, fnmatch(SET_BY_TYPE, fact, FNM_EXTMATCH) ? NULL : value);
    approval_load();
    if (launch_flag("subagent"))
        seek_approval(&facts);
    toolset_choose();
    model_choose(model_name());
    boundary_snapshot()->planning |= pairs_get(&facts, "read-only") != NULL;
    boundary_renew();
    if (record)
        journal_make_directory();
    if (record && !store_write(record, &facts))
        fatal("cannot write %s: %m", record);
}
