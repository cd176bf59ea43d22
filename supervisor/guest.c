#include "supervisor/includes.h"

void guest_fix_ceiling(void) {
    AUTO_STRV struct strv pairs = { 0 };
    boundary_survey();
    trust_settle();
    boundary_choose();
    boundary_check_workspace();
    /* What the launch's type withholds becomes a flag, which outlasts a client's own type. */
    agent_type_apply();
    pairs_add(&launch.flags, "plan", boundary_snapshot()->planning ? "plan" : NULL);
    sandbox_to_pairs(boundary_snapshot(), &pairs);
    cell_free_all();
    STRV_EACH (word, &pairs)
        pairs_add(&launch.flags, "ceiling", word);
    const char *mode = mode_names[approval_mode()];
    strv_add_all(
        &launch.flags, WORDS("ceiling-mode", mode, "permission-mode", mode, "allow-home", "true"));
}

bool guest_may_have(const struct sandbox *snapshot, char **cause) {
    struct sandbox ceiling = { 0 };
    AUTO_STRV struct strv pairs = { 0 };
    if (ui_front() != FRONT_REMOTE)
        return true;
    PAIRS_EACH (flag, word, &launch.flags)
        if (streq(flag, "ceiling"))
            strv_add(&pairs, word);
    bool within = pairs.len && sandbox_from_pairs(&ceiling, &pairs) &&
        sandbox_covers(&ceiling, snapshot) && ceiling.planning <= snapshot->planning &&
        (!ceiling.enabled || snapshot->network <= ceiling.network);
    STRV_EACH (host, &snapshot->hosts)
        within &= !ceiling.enabled || strv_has(&ceiling.hosts, host);
    sandbox_free(&ceiling);
    return within || fail(cause, "a remote client cannot have a wider sandbox than the server's");
}

bool guest_may_run(const char *command, const struct strv *words, char **cause) {
    const char *const *modes =
        WORDS("dontAsk", "default", "acceptEdits", "auto", "bypassPermissions");
    const char *first = strv_items(words)[0];
    /* What these do to the sandbox, guest_may_have() vets. None of it outlasts the session. */
    return ui_front() != FRONT_REMOTE ||
        word_index(WORDS("model", "models", "effort", "plan", "stop-task"), command) >= 0 ||
        (streq(command, "sandbox") && strv_has(words, "--session")) ||
        (streq(command, "network") && words->len == 1) ||
        (streq(command, "mode") &&
            word_index(modes, first) <= word_index(modes, launch_flag("ceiling-mode"))) ||
        fail(cause, "a remote client cannot loosen the policy that the server was started with");
}
