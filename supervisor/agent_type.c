#include "supervisor/agent_type.h"

#include <fnmatch.h>

#include "lib/log.h"
#include "supervisor/boundary.h"
#include "supervisor/config.h"
#include "supervisor/journal.h"
#include "supervisor/launch.h"
#include "supervisor/model.h"
#include "supervisor/store.h"
#include "supervisor/toolset.h"

void agent_type_describe(struct strv *arguments) {
    CONFIG_EACH (setting, FROM_TRUSTED, NULL)
        if (has_prefix(setting->name, "subagents."))
            pairs_add(arguments, setting->name, setting->value);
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
    for (const char *const *flag =
             WORDS("model", "effort", "max-turns", "withheld", "worktree", "role", "spawn.place");
         *flag; flag++)
        pairs_add(&launch.flags, *flag, pairs_get(&facts, *flag));
    toolset_choose();
    model_choose(model_name());
    boundary_snapshot()->planning |= pairs_get(&facts, "read-only") != NULL;
    boundary_renew();
    if (record)
        journal_make_directory();
    if (record && !store_write(record, &facts))
        fatal("cannot write %s: %m", record);
}
