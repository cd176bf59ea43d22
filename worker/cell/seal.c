/* Finding every name by which a sealed path could be changed, wherever its links lead. */
#include "worker/cell/seal.h"

#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "policy/glob.h"
#include "worker/cell/grant.h"
#include "worker/cell/plan.h"

/* Secrets that root's commands could read as their owner, without any capability. */
static const char *const root_secrets[] = { "/etc/shadow", "/etc/shadow-", "/etc/gshadow",
    "/etc/gshadow-", "/etc/ssl/private", "/etc/credstore", "/etc/ssh/ssh_host_rsa_key",
    "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key", NULL };

/* Missing paths that a tool could create, unless a later seal turns out to cover them. */
static struct strv creatable;

static bool is_sealed_already(const char *path) {
    STRV_EACH (sealed, &plan.sealed)
        if (path_within(path, sealed))
            return true;
    return false;
}

static bool tool_could_create(const struct trail *trail) {
    AUTO_FREE char *existing = xstrndup(trail->path, trail->found);
    return plan_writes(existing) && !is_sealed_already(existing) &&
        (trail->info.st_uid == geteuid() || access(existing, W_OK) == 0);
}

static bool is_own_directory(const char *given) {
    return streq(given, plan.sandbox.kigi_home) ||
        streq(path_name(given), "kigi-sandbox-preference");
}

/* devbox leaves every other file open anyway, and says so. */
static void refuse_if_creatable(const char *given) {
    AUTO_TRAIL struct trail trail = trail_follow("/", given);
    if (!trail.exists && tool_could_create(&trail) &&
        (is_own_directory(given) || plan_guards_projects()))
        fatal("cannot keep sandboxed commands from creating %s, which kigi would obey: "
              "create it, or work in and grant only directories that do not hold it",
            trail.path);
}

static void drop_place(struct place *place) {
    free(place->path);
    free(place->source);
    *place = plan.places[--plan.count];
}

static void hide_secret(const char *given, const struct trail *trail) {
    /* A grant below it may be a link that leads out again. */
    bool holds_grants = false;
    STRV_EACH (path, &plan.sandbox.read_only)
        holds_grants |= path_within(path, given) && !streq(path, given) && access(path, F_OK) == 0;
    for (size_t i = plan.count; i-- > 1;) {
        struct place *place = &plan.places[i];
        if (!path_within(place->path, trail->path) || place->kind == PLACE_LINK)
            continue;
        bool below = !streq(place->path, trail->path);
        if (place->granted && below && (place->kind == PLACE_READ || grant_is_state(place->path)))
            holds_grants = true;
        else if (place->granted && place->kind != PLACE_EMPTY)
            fatal("cannot grant %s: %s is kept from sandboxed commands; choose another "
                  "directory",
                place->path, given);
        else
            drop_place(place);
    }
    /* A mask is better than an empty place, whose files git would take for deleted. */
    if (holds_grants && plan_find(trail->path)->kind != PLACE_EMPTY)
        plan_put(trail->path, PLACE_EMPTY, NULL);
    else if (plan_shows(trail->path))
        strv_add_once(&plan.hidden, trail->path);
}

static void seal(const char *given, bool secret) {
    AUTO_TRAIL struct trail trail = trail_follow("/", given);
    /* A mount needs something to stand on, and only kigi's own directories are its to create. */
    if (!trail.exists && tool_could_create(&trail)) {
        if (is_own_directory(given) && file_make_directories(trail.path)) {
            trail_free(&trail);
            trail = trail_follow("/", given);
        }
        strv_add(&creatable, given);
    }
    STRV_EACH (hop, &trail.hops)
        strv_add_once(&plan.held, hop);
    if (secret) {
        hide_secret(given, &trail);
        strv_add_once(&plan.secret, given);
        strv_add_once(&plan.secret, trail.path);
    }
    for (struct place *place = plan.places; place < plan.places + plan.count; place++)
        if (place->kind == PLACE_WRITE && path_within(place->path, trail.path) &&
            !(grant_is_state(place->path) && !grant_is_state(trail.path)))
            place->kind = PLACE_READ;
    if (trail.exists) {
        strv_add_once(&plan.sealed, trail.path);
    } else {
        /* Or a tool could put a directory of its own in place of one that it cannot write. */
        AUTO_FREE char *existing = xstrndup(trail.path, trail.found);
        strv_add_once(&plan.held, existing);
    }
}

/* A rule for everything in a directory is one for the directory, and so covers new files too. */
static char *widen_to_directory(const char *rule) {
    AUTO_FREE char *parent = path_parent(rule);
    bool whole =
        (has_suffix(rule, "/**") || has_suffix(rule, "/*")) && !path_is_pattern(path_name(parent));
    return xstrdup(whole ? parent : rule);
}

/* Adds each rule, and its twin with the links before the first wildcard resolved. */
static void resolve_rules(struct strv *resolved, const struct strv *rules) {
    STRV_EACH (given, rules) {
        AUTO_FREE char *rule = widen_to_directory(given);
        const char *fault = path_is_pattern(rule) ? glob_fault(rule) : NULL;
        if (fault)
            fatal("cannot enforce the pattern %s: %s", rule, fault);
        AUTO_FREE char *head = xstrndup(rule, strcspn(rule, PATH_WILDCARDS));
        size_t len = streq(head, rule) ? strlen(rule) : (size_t)(path_name(head) - head);
        head[len] = '\0';
        AUTO_TRAIL struct trail trail = trail_follow("/", head);
        AUTO_FREE char *twin =
            rule[len] ? glob_anchor(rule + len, trail.path, plan.home) : xstrdup(trail.path);
        strv_add_once(resolved, rule);
        strv_add_once(resolved, twin);
        STRV_EACH (hop, &trail.hops)
            strv_add_once(&plan.held, hop);
    }
}

void seal_apply(void) {
    const struct sandbox *sandbox = &plan.sandbox;
    seal(sandbox->kigi_home, true);
    for (const char *const *name = WORDS("sessions", "auth.json", "config.toml"); *name; name++) {
        AUTO_FREE char *path = path_join(plan.kigi_home, *name);
        AUTO_FREE char *target = path_read_link(path);
        if (target)
            seal(path, true);
    }
    STRV_EACH (path, &sandbox->secret)
        if (!strv_has(&plan.secret, path))
            seal(path, true);
    STRV_EACH (path, &sandbox->sealed)
        seal(path, false);

    STRV_EACH (path, &creatable)
        refuse_if_creatable(path);

    if (geteuid() == 0 && sandbox->reads != READ_BUT_KIGI)
        strv_add_all(&plan.hidden, root_secrets);
}

void seal_resolve_rules(void) {
    const struct sandbox *sandbox = &plan.sandbox;
    resolve_rules(&plan.deny, &sandbox->deny);
    resolve_rules(&plan.protect, &sandbox->protect);
    STRV_EACH (rule, &plan.deny)
        if (glob_covers(rule, sandbox->workspace))
            fatal("the sandbox denies %s, which holds the working directory: narrow that "
                  "rule or work elsewhere",
                rule);
}
