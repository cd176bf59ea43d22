#include "supervisor/includes.h"

struct cell *annex_cell(const char *principal, const struct strv *grants, unsigned flags) {
    struct sandbox *sandbox = temp_sandbox(boundary_now);
    struct strv *hosts = temp_list();
    PAIRS_EACH (name, value, grants) {
        if (streq(name, "allowed_hosts") && !host_entry_fault(value))
            strv_add(hosts, value);
        pairs_add(&sandbox->settings, name, streq(name, "own_cache") ? value : NULL);
        if (streq(name, "read_only") || streq(name, "read_write"))
            strv_add(streq(name, "read_write") ? &sandbox->read_write : &sandbox->read_only,
                temp_path(value, launch.workspace));
    }
    pairs_add(&sandbox->settings, "serves", IF_SET(flags & CELL_SERVES));
    profile_apply_floor(sandbox);
    /* Sharing a cell would let a narrow job use a wider one's server, so the policy must match. */
    const char *policy = temp(strv_join(strv_append(pairs_of_sandbox(sandbox), hosts), "\n"));
    LIST_EACH (cell, old, &cells)
        if (pairs_is(&old->owner, principal, policy)) {
            if (cell_is_alive(old))
                return old;
            cell_free(old, NULL);
        }
    struct cell *cell = cell_new(sandbox, flags | CELL_ANNEX, hosts);
    if (cell)
        pairs_add(&cell->owner, principal, policy);
    return cell;
}

void annex_drop(const char *principal) {
    LIST_EACH (cell, cell, &cells)
        if (pairs_get(&cell->owner, principal))
            cell_free(cell, NULL);
}
