#include "supervisor/includes.h"

/* Sharing a cell would let a narrow job use a wider one's server, so the policy is in the key. */
static struct cell *find(const char *principal, const char *policy) {
    struct cell *cell = NULL;
    LIST_FOREACH (cell, &cells, link)
        if (streq(cell->principal, principal) && streq(cell->policy, policy))
            break;
    return cell;
}

struct cell *annex_cell(
    const char *principal, const struct strv *grants, unsigned flags, char **cause) {
    AUTO_SANDBOX struct sandbox sandbox = { 0 };
    AUTO_STRV struct strv hosts = { 0 }, pairs = { 0 };
    sandbox_copy(&sandbox, boundary_sandbox());
    PAIRS_EACH (name, value, grants) {
        if (streq(name, "allowed_hosts") && !host_entry_fault(value))
            strv_add(&hosts, value);
        pairs_add(&sandbox.settings, name, streq(name, "own_cache") ? value : NULL);
        if (streq(name, "read_only") || streq(name, "read_write"))
            strv_adopt(streq(name, "read_write") ? &sandbox.read_write : &sandbox.read_only,
                path_normal(value, launch.workspace, launch.home));
    }
    pairs_add(&sandbox.settings, "serves", flags & CELL_SERVES ? "true" : NULL);
    profile_apply_floor(&sandbox);
    sandbox_to_pairs(&sandbox, &pairs);
    strv_add_all(&pairs, strv_items(&hosts));
    AUTO_FREE char *policy = strv_join(&pairs, "\n");
    struct cell *cell = find(principal, policy);
    if (cell_is_alive(cell))
        return cell;
    cell_free(cell, NULL);
    if ((cell = cell_new(&sandbox, flags | CELL_ANNEX, &hosts, cause))) {
        cell->principal = xstrdup(principal);
        cell->policy = xstrdup(policy);
    }
    return cell;
}

void annex_drop(const char *principal, const char *why) {
    struct cell *cell = NULL, *next = NULL;
    LIST_FOREACH_SAFE (cell, &cells, link, next)
        if (streq(cell->principal, principal))
            cell_free(cell, why);
}
