#include "supervisor/includes.h"

/* Cells from before a widening stay, since a server may still run in them. */
#define RETIRED_LIMIT 16
#define TOO_WIDE "because it ran with more access"

static struct {
    struct sandbox snapshot, enforced;
    const char *source;
    struct cell *shell, *inspector;
} boundary = { .source = "parent" }; /* for a subagent, which chooses none */

static void derive(const struct sandbox *snapshot, struct sandbox *enforced) {
    sandbox_copy(enforced, snapshot);
    enforced->enabled |= enforced->planning;
    profile_apply_floor(enforced);
    approval_bind(enforced);
    network_add_remembered("host", &enforced->hosts);
    home_seal(enforced);
    offer_apply(enforced);
}

void boundary_check_workspace(void) {
    AUTO_FREE char *home = realpath(launch.home, NULL);
    if (!boundary.snapshot.enabled || boundary.snapshot.writes != WRITE_WORKSPACE ||
        journal_is_resumed() || !path_within(home ? home : launch.home, launch.workspace) ||
        launch_flag("allow-home") || streq(config_get("sandbox.allow_home"), "true"))
        return;
    if (!ui_confirm(
            "workspace", "Let tools change all of your files here?", launch.workspace, "Work here"))
        fatal("as the workspace, %s would let tools change all of your files: start kigi "
              "in a project, or pass --allow-home",
            launch.workspace);
}

void boundary_survey(void) {
    AUTO_SANDBOX struct sandbox provisional = { 0 }, enforced = { 0 };
    char *cause = NULL;
    profile_check_settings();
    approval_load();
    project_rules(NULL, NULL);
    hook_seal_scripts();
    choice_provisional(&provisional);
    derive(&provisional, &enforced);
    if (!(boundary.shell = cell_new(&enforced, CELL_SHARES_TMP, NULL, &cause)))
        fatal("%s", cause);

    if (*cell_fact(boundary.shell, "plugins"))
        plugin_load(boundary.shell);
    project_load(boundary.shell, NULL);
}

static void record(const char *event) {
    AUTO_STRV struct strv fields = { 0 };
    pairs_add(&fields, "event", event);
    boundary_status(&fields);
    STRV_EACH (path, &boundary.snapshot.read_write)
        pairs_add(&fields, "read_write", path);
    journal_event(0, strv_items(&fields));
    pairs_add(&fields, "workspace", launch.workspace);
    audit_write(event, strv_items(&fields) + 2);
}

void boundary_choose(void) {
    char *cause = NULL;
    approval_load();
    boundary.source = choice_make(&boundary.snapshot);
    if (!guest_may_have(&boundary.snapshot, &cause))
        fatal("%s", cause);
    boundary_renew();
}

void boundary_renew(void) {
    sandbox_free(&boundary.enforced);
    derive(&boundary.snapshot, &boundary.enforced);
    /* The cell that read the project usually has the right policy already. */
    if (!cell_matches(boundary.shell, &boundary.enforced)) {
        cell_free(boundary.shell, NULL);
        boundary.shell = NULL;
    }
    cell_forward(boundary_shell(), &boundary.enforced.hosts);
    network_update();
    PAIRS_EACH (flag, ports, &launch.flags) {
        AUTO_FREE char *reply = NULL;
        if (streq(flag, "publish") && !network_publish(ports, true, &reply))
            fatal("%s", reply);
    }
}

static bool write_snapshot(const struct sandbox *snapshot, bool at_launch) {
    AUTO_FREE char *path = journal_path("sandbox.json");
    AUTO_STRV struct strv pairs = { 0 };
    sandbox_to_pairs(snapshot, &pairs);
    if (path && !store_write(path, &pairs))
        return false;
    /*
     * The file has changed, so memory must follow whatever the sync says. No launch waits for it:
     * journal_sync() sees to that when the first turn ends.
     */
    if (path && !at_launch)
        file_sync_name(path);
    return true;
}

void boundary_save(void) {
    journal_make_directory();
    if (!write_snapshot(&boundary.snapshot, true))
        fatal("cannot save the session's sandbox: %m");
    journal_begin();
    record("profile");
}

struct sandbox *boundary_snapshot(void) {
    return &boundary.snapshot;
}

const struct sandbox *boundary_sandbox(void) {
    return &boundary.enforced;
}

void boundary_status(struct strv *pairs) {
    const struct sandbox *now = &boundary.enforced;
    strv_add_all(pairs,
        WORDS("enabled", now->enabled ? "true" : "false", "profile",
            now->enabled ? now->profile : "off", "network",
            network_names[now->enabled ? now->network : NETWORK_ALLOW], "tier",
            now->enabled && boundary.shell ? cell_fact(boundary.shell, "tier") : "none", "source",
            boundary.source));
    pairs_add(pairs, "planning", now->planning ? "true" : NULL);
}

struct cell *boundary_cell(bool inspect_only, char **cause) {
    struct cell **slot = inspect_only ? &boundary.inspector : &boundary.shell;
    if (cell_is_alive(*slot))
        return *slot;
    AUTO_SANDBOX struct sandbox sandbox = { 0 };
    sandbox_copy(&sandbox, &boundary.enforced);
    sandbox.inspect_only = inspect_only;
    cell_free(*slot, NULL);
    *slot = cell_new(&sandbox, CELL_SHARES_TMP | (inspect_only ? CELL_OFFLINE : 0), NULL, cause);
    return *slot;
}

struct cell *boundary_shell(void) {
    char *cause = NULL;
    if (!boundary_cell(false, &cause))
        fatal("%s", cause);
    return boundary.shell;
}

/* Whether commands have run there: it is the shell's cell, or a retired one. */
static bool is_for_commands(const struct cell *cell) {
    return (cell->flags & CELL_SHARES_TMP) && cell != boundary.inspector;
}

void boundary_report_changes(void) {
    struct cell *cell = NULL;
    LIST_FOREACH (cell, &cells, link) {
        AUTO_FREE char *cause = NULL;
        if (is_for_commands(cell) && cell_is_alive(cell) &&
            !cell_query(cell, "changes", NULL, NULL, NULL, &cause))
            ui_notice(
                NOTICE_WARNING, "cannot tell which files that run unasked have changed: %s", cause);
    }
}

void boundary_draft(struct sandbox *draft) {
    sandbox_copy(draft, &boundary.snapshot);
}

static void replace_cells(struct cell *shell, bool narrower) {
    /* A task such as tail -f runs there. */
    if (!task_is_running())
        cell_free(boundary.inspector, TOO_WIDE);
    boundary.inspector = NULL;
    boundary.shell = shell;
    int retired = 0;
    struct cell *cell = NULL, *next = NULL;
    LIST_FOREACH_SAFE (cell, &cells, link, next) {
        bool outgrown = is_for_commands(cell) && cell != shell &&
            (!sandbox_covers(&boundary.enforced, &cell->sandbox) || ++retired > RETIRED_LIMIT);
        if (outgrown || (narrower && (cell->flags & CELL_ANNEX)))
            cell_free(cell, TOO_WIDE);
    }
}

void boundary_stop_commands(void) {
    struct cell *cell = NULL, *next = NULL;
    LIST_FOREACH_SAFE (cell, &cells, link, next)
        if (is_for_commands(cell) || (cell->flags & CELL_ANNEX))
            cell_free(cell, "so that it cannot disturb the rewind");
    boundary.shell = NULL;
    boundary_shell();
}

bool boundary_change(struct sandbox *draft, const char *event, char **cause) {
    struct sandbox enforced = { 0 };
    struct cell *shell = NULL;
    derive(draft, &enforced);
    bool narrower = !sandbox_covers(&enforced, &boundary.enforced);
    /* A new profile may have fewer hosts, and renewed rules may allow less. */
    bool outgrown = narrower || enforced.network < boundary.enforced.network ||
        streq(event, "profile") || (streq(event, "toggle") && enforced.enabled);
    /* Prove that it can be enforced, then persist it, and only then act on it. */
    bool done = guest_may_have(draft, cause) &&
        (cell_matches(boundary.shell, &enforced) ||
            (shell = cell_new(&enforced, CELL_SHARES_TMP, NULL, cause))) &&
        (write_snapshot(draft, false) ||
            fail(cause, "the sandbox is unchanged, because it cannot be saved: %m"));
    sandbox_free(done ? &boundary.snapshot : draft);
    sandbox_free(done ? &boundary.enforced : &enforced);
    if (!done) {
        cell_free(shell, NULL);
        return false;
    }
    boundary.snapshot = *draft;
    boundary.enforced = enforced;
    boundary.source = "session";
    if (narrower)
        task_stop_all(enforced.planning ? "for plan mode" : "because the sandbox narrowed");
    if (outgrown)
        subagent_stop_all();
    if (shell)
        replace_cells(shell, narrower);
    cell_forward(boundary.shell, &enforced.hosts);
    network_update();
    record(event);
    agent_send_sandbox();
    mcp_renew(shell != NULL);
    session_send_status();
    return true;
}
