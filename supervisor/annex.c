#include "supervisor/includes.h"

/* Sharing a cell would let a narrow job use a wider one's server, so the policy is in the key. */
struct annex {
    LIST_ENTRY(annex) link;
    char *principal, *policy;
    struct cell *cell;
};

static LIST_HEAD(, annex) annexes = LIST_HEAD_INITIALIZER(annexes);

static struct annex *find(const char *principal, const char *policy) {
    struct annex *annex = NULL;
    LIST_FOREACH (annex, &annexes, link)
        if (streq(annex->principal, principal) && streq(annex->policy, policy))
            return annex;
    annex = xcalloc(1, sizeof(*annex));
    *annex = (struct annex){ .principal = xstrdup(principal), .policy = xstrdup(policy) };
    LIST_INSERT_HEAD(&annexes, annex, link);
    return annex;
}

struct cell *annex_cell(
    const char *principal, const struct strv *grants, unsigned flags, char **cause) {
    struct sandbox sandbox = { 0 };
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
    struct annex *annex = find(principal, policy);
    if (!cell_is_alive(annex->cell)) {
        cell_free(annex->cell, NULL);
        annex->cell = cell_new(&sandbox, flags, &hosts, cause);
    }
    sandbox_free(&sandbox);
    return annex->cell;
}

void annex_scan(void) {
    struct annex *annex = NULL;
    LIST_FOREACH (annex, &annexes, link)
        cell_scan(annex->cell);
}

void annex_drop(const char *principal, struct strv *stopped) {
    struct annex *annex = NULL, *next = NULL;
    LIST_FOREACH_SAFE (annex, &annexes, link, next) {
        if (principal && !streq(annex->principal, principal))
            continue;
        LIST_REMOVE(annex, link);
        /* A server starts again by itself, and its command line may hold a secret. */
        bool serves = annex->cell && pairs_get(&cell_sandbox(annex->cell)->settings, "serves");
        cell_free(annex->cell, serves ? NULL : stopped);
        free(annex->principal);
        free(annex->policy);
        free(annex);
    }
}
