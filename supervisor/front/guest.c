#include "supervisor/includes.h"

void guest_fix_ceiling(void) {
    boundary_settle();
    /* What the launch's type withholds becomes a flag, which outlasts a client's own type. */
    agent_type_apply();
    LIST_EACH (cell, cell, &cells)
        cell_free(cell, NULL);
    const char *mode = approval_mode();
    pairs_add_each(&launch.flags, "ceiling", pairs_of_sandbox(&boundary_snapshot));
    PAIRS_ADD(&launch.flags, "plan", boundary_snapshot.planning ? "plan" : NULL, "ceiling-mode",
        mode, "permission-mode", mode, "allow-home", "true");
}

bool guest_may_have(const struct sandbox *snapshot) {
    struct sandbox *ceiling = temp_sandbox(NULL);
    bool within = sandbox_from_pairs(ceiling, launch_values("ceiling")) &&
        sandbox_covers(ceiling, snapshot) && ceiling->planning <= snapshot->planning &&
        (!ceiling->enabled || snapshot->network <= ceiling->network);
    STRV_EACH (host, &snapshot->hosts)
        within &= !ceiling->enabled || strv_has(&ceiling->hosts, host);
    return ui_kind != FRONT_REMOTE || within ||
        failure("a remote client cannot have a wider sandbox than the server's");
}

bool guest_may_run(const char *command, const struct strv *words) {
    const char *modes[] = { "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions", 0 };
    /* What these do to the sandbox, guest_may_have() vets. None of it outlasts the session. */
    return ui_kind != FRONT_REMOTE || matches("@(model|models|effort|plan|stop-task)", command) ||
        (streq(command, "sandbox") && strv_has(words, "--session")) ||
        (streq(command, "network") && words->len == 1) ||
        (streq(command, "mode") &&
            word_index(modes, words->item[0]) <= word_index(modes, launch_flag("ceiling-mode"))) ||
        failure("a remote client cannot loosen the policy that the server was started with");
}
