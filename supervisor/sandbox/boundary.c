#include "supervisor/includes.h"

/* Cells from before a widening stay, since a server may still run in them. */
#define RETIRED_LIMIT 16
#define TOO_WIDE "because it ran with more access"

static struct sandbox in_force;
static struct cell *shell_cell, *inspector;
static const char *source = "parent"; /* for a subagent, which chooses none */
struct sandbox boundary_snapshot;
const struct sandbox *const boundary_now = &in_force;

static struct sandbox *derive(const struct sandbox *snapshot) {
    struct sandbox *enforced = temp_sandbox(snapshot);
    enforced->enabled |= enforced->planning;
    profile_apply_floor(enforced);
    approval_bind(enforced);
    STRV_EACH (host, network_remembered("host"))
        strv_add_once(&enforced->hosts, host);
    home_seal(enforced);
    offer_apply(enforced);
    return enforced;
}

void boundary_check_workspace(void) {
    const char *home = either(temp_real(launch.home), launch.home), *here = launch.workspace;
    if (boundary_snapshot.enabled && boundary_snapshot.writes == WRITE_WORKSPACE &&
        !journal_is_resumed && path_within(home, here) && !launch_flag("allow-home") &&
        !streq(config_get("sandbox.allow_home"), "true") &&
        !ui_confirm("workspace", "Let tools change all of your files here?", here, "Work here"))
        fatal("as the workspace, %s would let tools change all of your files: start kigi in a "
              "project, or pass --allow-home",
            here);
}

void boundary_survey(void) {
    profile_check_settings();
    approval_load();
    project_rules(NULL, NULL);
    hook_seal_scripts();
    require((shell_cell = cell_new(derive(choice_provisional()), CELL_SHARES_TMP, NULL)));
    if (*pairs_text(&shell_cell->facts, "plugins"))
        plugin_load(shell_cell);
    require(project_load(shell_cell));
}

static void record(const char *event) {
    struct strv *fields = boundary_status();
    pairs_add_each(fields, "read_write", &boundary_snapshot.read_write);
    journal_event(0, strv_append(PAIRS("event", event), fields));
    audit_write(event, PAIRS_ADD(fields, "workspace", launch.workspace));
}

void boundary_choose(void) {
    approval_load();
    source = choice_make(&boundary_snapshot);
    require(guest_may_have(&boundary_snapshot));
    boundary_renew();
}

void boundary_settle(void) {
    boundary_survey();
    trust_settle();
    boundary_choose();
    boundary_check_workspace();
}

void boundary_renew(void) {
    sandbox_copy(&in_force, derive(&boundary_snapshot));
    /* The cell that read the project usually has the right policy already. */
    if (!cell_matches(shell_cell, &in_force)) {
        cell_free(shell_cell, NULL);
        shell_cell = NULL;
    }
    require(boundary_cell(false));
    cell_forward(shell_cell, &in_force.hosts);
    network_update();
    STRV_EACH (ports, launch_values("publish"))
        require(network_publish(ports, true));
}

static bool write_snapshot(const struct sandbox *snapshot, bool at_launch) {
    const char *path = journal_path("sandbox.json");
    if (path && !store_write(path, pairs_of_sandbox(snapshot)))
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
    fatal_if(!write_snapshot(&boundary_snapshot, true), "cannot save the session's sandbox: %m");
    journal_begin();
    record("profile");
}

struct strv *boundary_status(void) {
    const struct sandbox *now = &in_force;
    return PAIRS("enabled", TRUTH(now->enabled), "profile", profile_name(now), "network",
        network_names[profile_network(now)], "tier",
        now->enabled && shell_cell ? pairs_text(&shell_cell->facts, "tier") : "none", "source",
        source, "planning", IF_SET(now->planning));
}

struct cell *boundary_cell(bool inspect_only) {
    struct cell **slot = inspect_only ? &inspector : &shell_cell;
    if (cell_is_alive(*slot))
        return *slot;
    struct sandbox *sandbox = temp_sandbox(&in_force);
    sandbox->inspect_only = inspect_only;
    cell_free(*slot, NULL);
    return *slot = cell_new(sandbox, CELL_SHARES_TMP | (inspect_only ? CELL_OFFLINE : 0), NULL);
}

/* Whether commands have run there: it is the shell's cell, or a retired one. */
static bool is_for_commands(const struct cell *cell) {
    return (cell->flags & CELL_SHARES_TMP) && cell != inspector;
}

void boundary_report_changes(void) {
    LIST_EACH (cell, cell, &cells)
        if (is_for_commands(cell) && cell_is_alive(cell) && !cell_query(cell, "changes", NULL))
            ui_warn("cannot tell which files that run unasked have changed: %s", last_failure);
}

static void replace_cells(struct cell *shell, bool narrower) {
    /* A task such as tail -f runs there. */
    if (!task_is_running())
        cell_free(inspector, TOO_WIDE);
    inspector = NULL;
    shell_cell = shell;
    int retired = 0;
    LIST_EACH (cell, cell, &cells) {
        bool outgrown = is_for_commands(cell) && cell != shell &&
            (!sandbox_covers(&in_force, &cell->sandbox) || ++retired > RETIRED_LIMIT);
        if (outgrown || (narrower && (cell->flags & CELL_ANNEX)))
            cell_free(cell, TOO_WIDE);
    }
}

void boundary_stop_commands(void) {
    LIST_EACH (cell, cell, &cells)
        if (is_for_commands(cell) || (cell->flags & CELL_ANNEX))
            cell_free(cell, "so that it cannot disturb the rewind");
    shell_cell = NULL;
    require(boundary_cell(false));
}

bool boundary_change(const struct sandbox *draft, const char *event) {
    const struct sandbox *enforced = derive(draft);
    struct cell *shell = NULL;
    bool narrower = !sandbox_covers(enforced, &in_force);
    /* A new profile may have fewer hosts, and renewed rules may allow less. */
    bool outgrown = narrower || enforced->network < in_force.network || streq(event, "profile") ||
        (streq(event, "toggle") && enforced->enabled);
    /* Prove that it can be enforced, then persist it, and only then act on it. */
    if (!guest_may_have(draft) ||
        (!cell_matches(shell_cell, enforced) &&
            !(shell = cell_new(enforced, CELL_SHARES_TMP, NULL))))
        return false;
    if (!write_snapshot(draft, false)) {
        failure("the sandbox is unchanged, because it cannot be saved: %m");
        cell_free(shell, NULL);
        return false;
    }
    sandbox_copy(&boundary_snapshot, draft);
    sandbox_copy(&in_force, enforced);
    source = "session";
    if (narrower)
        task_stop(
            EVERY_TASK, enforced->planning ? "for plan mode" : "because the sandbox narrowed");
    if (outgrown)
        subagent_stop_all();
    if (shell)
        replace_cells(shell, narrower);
    cell_forward(shell_cell, &enforced->hosts);
    network_update();
    record(event);
    chan_send(agent.chan, SUP_SANDBOX, LIST(pairs_of_sandbox(boundary_now)));
    mcp_renew(shell != NULL);
    session_send_status();
    return true;
}
