/* The table of places, and the order in which a profile fills it. */
#include "worker/cell/plan.h"

#include <unistd.h>

#include "lib/log.h"
#include "worker/cell/grant.h"
#include "worker/cell/home.h"
#include "worker/cell/library.h"
#include "worker/cell/seal.h"
#include "worker/cell/work/cache.h"
#include "worker/cell/work/gpu.h"

struct plan plan;

static const char *const system_paths[] = { "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
    "/libx32", "/etc", "/opt", "/nix", "/gnu", NULL };

static const struct {
    const char *path;
    enum place_kind kind;
    const char *source;
} own_places[] = {
    { "/proc", PLACE_PROC },
    { "/run", PLACE_PRIVATE },
    { PLAN_OWN_DIRECTORY, PLACE_EMPTY },
    { "/dev", PLACE_EMPTY },
    { "/dev/null", PLACE_DEVICE },
    { "/dev/zero", PLACE_DEVICE },
    { "/dev/full", PLACE_DEVICE },
    { "/dev/random", PLACE_DEVICE },
    { "/dev/urandom", PLACE_DEVICE },
    { "/dev/tty", PLACE_DEVICE },
    { "/dev/shm", PLACE_PRIVATE },
    { "/dev/pts", PLACE_PTS },
    { "/dev/ptmx", PLACE_LINK, "pts/ptmx" },
    { "/dev/fd", PLACE_LINK, "/proc/self/fd" },
    { "/dev/stdin", PLACE_LINK, "/proc/self/fd/0" },
    { "/dev/stdout", PLACE_LINK, "/proc/self/fd/1" },
    { "/dev/stderr", PLACE_LINK, "/proc/self/fd/2" },
};

struct place *plan_append(const char *path, enum place_kind kind, const char *source) {
    static size_t capacity;
    if (plan.count == capacity) {
        capacity = capacity * 2 + 64;
        plan.places = xreallocarray(plan.places, capacity, sizeof(*plan.places));
    }
    plan.places[plan.count] =
        (struct place){ xstrdup(path), source ? xstrdup(source) : NULL, strlen(path), kind };
    return &plan.places[plan.count++];
}

struct place *plan_put(const char *path, enum place_kind kind, const char *source) {
    struct place *place = plan_find(path);
    if (!streq(place->path, path))
        return plan_append(path, kind, source);
    place->kind = kind;
    xreplace(&place->source, source);
    return place;
}

static struct place *find_holder(const char *path, size_t len) {
    struct place *best = plan.places;
    for (struct place *place = best + 1; place < plan.places + plan.count; place++)
        if (place->len >= best->len &&
            (place->len == len || (place->len < len && path[place->len] == '/')) &&
            memcmp(path, place->path, place->len) == 0)
            best = place;
    return best;
}

struct place *plan_find(const char *path) {
    return find_holder(path, strlen(path));
}

struct place *plan_find_above(const char *path) {
    const char *slash = strrchr(path, '/');
    return find_holder(path, slash ? (size_t)(slash - path) : 0);
}

bool plan_shows(const char *path) {
    enum place_kind kind = plan_find(path)->kind;
    return kind == PLACE_READ || kind == PLACE_WRITE;
}

bool plan_writes(const char *path) {
    return plan_find(path)->kind == PLACE_WRITE;
}

bool plan_guards_projects(void) {
    return plan.sandbox.writes != WRITE_BUT_KIGI;
}

const char *plan_untrusted_link(const struct trail *trail) {
    STRV_EACH (hop, &trail->hops) {
        AUTO_FREE char *parent = path_parent(hop);
        struct stat link, directory;
        /* No tool can change the top of the home, even where it is the workspace. */
        if (lstat(hop, &link) == 0 && (!S_ISLNK(link.st_mode) || streq(parent, plan.home)))
            continue;
        if (stat(parent, &directory) == 0 && directory.st_uid != geteuid() &&
            access(parent, W_OK) < 0)
            continue;
        STRV_EACH (project, &plan.projects)
            if (path_within(parent, project))
                return hop;
        if (plan.sandbox.cache && path_within(parent, plan.sandbox.cache))
            return hop;
    }
    return NULL;
}

void plan_keep_links(const struct trail *trail) {
    STRV_EACH (hop, &trail->hops) {
        AUTO_FREE char *target = path_read_link(hop);
        if (target && !plan_shows(hop) && !streq(plan_find(hop)->path, hop))
            plan_append(hop, PLACE_LINK, target);
    }
}

void plan_show(const char *base, const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow(base, path);
    if (!trail.exists || plan_untrusted_link(&trail))
        return;
    plan_keep_links(&trail);
    const struct place *place = plan_find(trail.path);
    if (!plan_shows(trail.path) && !streq(place->path, trail.path) && place->kind != PLACE_PROC)
        plan_append(trail.path, PLACE_READ, NULL);
}

static void put_directory(const char *path, enum place_kind kind) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    if (trail.exists && S_ISDIR(trail.info.st_mode)) {
        plan_put(trail.path, kind, NULL);
        plan_keep_links(&trail);
    }
}

static void put_system(void) {
    bool strict = plan.sandbox.reads == READ_SYSTEM;
    enum place_kind root = plan.sandbox.writes == WRITE_BUT_KIGI ? PLACE_WRITE : PLACE_READ;
    plan_append("/", strict ? PLACE_EMPTY : root, NULL);
    for (const char *const *path = system_paths; strict && *path; path++)
        plan_show("/", *path);
    for (size_t i = 0; i < NITEMS(own_places); i++)
        plan_append(own_places[i].path, own_places[i].kind, own_places[i].source);
    put_directory("/sys", PLACE_READ);
    put_directory("/tmp", PLACE_PRIVATE);
    put_directory("/var/tmp", PLACE_PRIVATE);
    put_directory("/var/run", PLACE_PRIVATE);
    /* NixOS keeps the whole system behind this link. */
    plan_show("/", "/run/current-system");
    if (plan_writes("/data"))
        put_directory("/data", PLACE_READ);
}

/* The host's /tmp may itself be the workspace. */
static void choose_temp(void) {
    for (const char *const *path = WORDS("/tmp", "/var/tmp", "/dev/shm"); *path; path++) {
        struct place *place = plan_find(*path);
        if (place->kind == PLACE_PRIVATE && streq(place->path, *path)) {
            place->kind = PLACE_TEMP;
            plan.temp = *path;
            return;
        }
    }
    fatal("the sandbox has no temporary directory of its own: grant neither /tmp nor /var/tmp");
}

/* Tools can rename what lies in their own space, so the way to a place must not be part of it. */
static void protect_ways(void) {
    for (size_t i = 1; i < plan.count; i++) {
        const char *path = plan.places[i].path;
        const struct place *above = plan_find_above(path);
        if (above->kind != PLACE_PRIVATE && above->kind != PLACE_TEMP && above->kind != PLACE_CACHE)
            continue;
        const char *slash = strchr(path + strlen(above->path) + 1, '/');
        AUTO_FREE char *way = slash ? xstrndup(path, (size_t)(slash - path)) : NULL;
        if (way)
            plan_append(way, PLACE_EMPTY, NULL);
    }
}

static int compare_places(const void *a, const void *b) {
    return strcmp(((const struct place *)a)->path, ((const struct place *)b)->path);
}

static char *resolve(const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    return xstrdup(trail.path);
}

void plan_begin(void) {
    trail_remember(true);
    plan.home = resolve(plan.sandbox.home);
    plan.kigi_home = resolve(plan.sandbox.kigi_home);
    seal_resolve_rules();
}

void plan_make(void) {
    put_system();
    home_hide_others();
    gpu_put();
    library_prepare();
    grant_collect();
    cache_locate();
    home_rebuild();
    library_put();
    seal_apply();
    grant_keep_links();
    choose_temp();
    protect_ways();
    /* Only now, so that every cell of a session refuses the same policies. */
    for (size_t i = 0; (plan.sandbox.inspect_only || plan.sandbox.planning) && i < plan.count; i++)
        if (plan.places[i].kind == PLACE_WRITE && !streq(plan.places[i].path, plan.checkpoints))
            plan.places[i].kind = PLACE_READ;
    qsort(plan.places, plan.count, sizeof(*plan.places), compare_places);
}
