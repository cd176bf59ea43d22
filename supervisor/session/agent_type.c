#include "supervisor/includes.h"

#define SET_BY_TYPE "model|effort|max-turns|withheld|deny|worktree|role|spawn.place"

struct strv *agent_type_describe(void) {
    struct strv *pairs = temp_list();
    CONFIG_EACH (setting, FROM_TRUSTED, "subagents.*")
        PAIRS_ADD(pairs, "file", setting->file, setting->name, setting->value);
    pairs_add(pairs, "agent", launch_variable("KIGI_AGENT"));
    strv_append(pairs, launch_pick("agent?(s)|subagent|spawn.*|*-tools|model|effort"));
    return PAIRS_ADD(pairs, "spawns", IF_SET(strv_has(&toolset, "spawn_subagent")));
}

struct chan *agent_type_list(struct job *job) {
    strv_append(job->options, agent_type_describe());
    return cell_job(boundary_cell(false), job);
}

static void on_decided(void *allowed, const char *refusal) {
    fatal_if(refusal, "%s", refusal);
    *(bool *)allowed = true;
}

/* Only now is the type known, whatever name the call gave it by, if any. */
static void seek_approval(const struct strv *facts) {
    struct request request = { ACTION_SUBAGENT, pairs_text(facts, "had.type"),
        pairs_get(facts, "qualified"), boundary_now->enabled };
    bool allowed = false;
    struct approval approval = { on_decided, &allowed };
    approval_seek(&approval, &request, bytes_of(pairs_text(&launch.flags, "spawn.prompt")));
    session_wait(&allowed);
    free(approval.grant);
}

void agent_type_apply(void) {
    if (!launch_pick("agent?(s)|subagent")->len && !launch_variable("KIGI_AGENT"))
        return;
    const char *record = launch_flag("subagent") ? journal_path("agent.json") : NULL;
    struct strv *had = record ? store_require(record) : temp_list();
    const struct strv *facts = cell_require("agent-type", strv_append(had, agent_type_describe()));
    strv_append(&launch.flags, pairs_pick(facts, SET_BY_TYPE));
    approval_load();
    if (launch_flag("subagent"))
        seek_approval(facts);
    toolset_choose();
    model_choose(model_name());
    boundary_snapshot.planning |= pairs_get(facts, "read-only") != NULL;
    boundary_renew();
    if (record)
        journal_make_directory();
    fatal_if(record && !store_write(record, facts), "cannot write %s: %m", record);
}
