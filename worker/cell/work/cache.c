/*
 * An overlay lets a build read the person's packages while every write stays with the project.
 * Two mounts of one upper directory corrupt each other, so each live cell locks a set of its own.
 */
#include "worker/cell/work/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "policy/glob.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/guard.h"
#include "worker/cell/home.h"
#include "worker/cell/plan.h"
#include "worker/cell/view.h"
#include "worker/cell/work/setting.h"
#include "worker/cell/work/trim.h"

#define LAYER_SETS 64

/* Packages only. The directories around them hold tokens and browsers' data. */
static const struct underlay {
    const char *cache; /* as in home.c */
    const char *part;
} underlays[] = {
    { "xdg", "pip" },
    { "xdg", "uv" },
    { "xdg", "pypoetry/artifacts" },
    { "xdg", "yarn" },
    { "xdg", "node-gyp" },
    { "npm", "_cacache" },
    { "pnpm", "v3" },
    { "pnpm", "v10" },
    { "yarn", "cache" },
    { "cargo", "registry" },
    { "cargo", "git" },
    { "go", "mod" },
    { "gradle", "caches/modules-2" },
    { "gradle", "wrapper" },
    { "maven", "repository" },
    { "nuget", "packages" },
};

/* An underlay that the person has, and that is still to be mounted. */
struct found {
    const struct underlay *underlay;
    const char *place;
    char *real;
};

static struct found found[NITEMS(underlays)];
static size_t found_count;
static char *root_path;
static int descriptors = -1; /* the keeper's /proc/self/fd, which the view lacks */
static int in_use = -1, layers = -1, layers_lock = -1;

void cache_locate(void) {
    struct sandbox *sandbox = &plan.sandbox;
    const char *chosen = pairs_text(&sandbox->settings, "sandbox.cache_dir");
    if (sandbox->cache == NULL)
        return;
    if (*chosen && *chosen != '/' && !has_prefix(chosen, "~/"))
        fatal("sandbox.cache_dir must begin with / or ~/, unlike %s", chosen);
    AUTO_FREE char *named = gitfile_path(*chosen ? chosen : sandbox->cache, "/", plan.home);
    AUTO_TRAIL struct trail root = trail_follow("/", named);
    AUTO_FREE char *own = path_join(plan.repository ? plan.repository : sandbox->workspace, ".git");
    /* A server that holds a token must not run packages that the shell could have changed. */
    const char *owner = pairs_text(&sandbox->settings, "own_cache");
    AUTO_FREE char *project = xasprintf(
        "%s%s%s", plan.git_directory ? plan.git_directory : own, *owner ? "\n" : "", owner);
    char hash[HASH_TEXT_SIZE];
    xreplace(&sandbox->cache, root.path);
    /* Tools that could write the root could change every other project's packages. */
    if (plan_untrusted_link(&root) ||
        (*chosen && plan_writes(root.path) && plan_guards_projects())) {
        strv_adopt(&plan.warnings,
            xasprintf("no package caches, since tools could change %s: set "
                      "sandbox.cache_dir to a directory outside the project",
                named));
        xreplace(&sandbox->cache, NULL);
        return;
    }
    root_path = xstrdup(root.path);
    free(sandbox->cache);
    sandbox->cache = xasprintf("%s/%.32s", root.path, hash_text(project, strlen(project), hash));
}

static bool has_caches(void) {
    for (size_t i = 0; i < plan.count; i++)
        if (plan.places[i].kind == PLACE_CACHE)
            return true;
    return false;
}

void cache_claim(void) {
    if (root_path == NULL || !has_caches())
        return;
    int64_t most = setting_limit("sandbox.max_cache_mb", TRIM_DEFAULT_MIB) << 20;
    in_use = trim_claim(plan.sandbox.cache, most);
    trim_start(root_path, most);
}

/* Returns the end of a relative path, after creating it through no link. */
static int make_way(int from, const char *path) {
    AUTO_STRV struct strv names = { 0 };
    strv_split(&names, path, "/");
    int at = dup(from);
    STRV_EACH (name, &names) {
        AUTO_CLOSE int above = at;
        mkdirat(above, name, 0700);
        at = path_open(above, name, O_RDONLY | O_DIRECTORY);
    }
    return at;
}

static bool claim_layers(void) {
    AUTO_CLOSE int project = guard_open_beneath(plan.sandbox.cache, O_PATH);
    for (int set = 0; layers < 0 && set < LAYER_SETS; set++) {
        AUTO_FREE char *name = xasprintf("layers/%d", set);
        AUTO_CLOSE int directory = make_way(project, name);
        AUTO_CLOSE int lock = openat(directory, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
            layers = dup(directory);
            layers_lock = dup(lock);
        }
    }
    return layers >= 0;
}

static bool set_layer(int context, const char *option, int directory) {
    AUTO_FREE char *path = xasprintf("%d", directory);
    return fsconfig(context, FSCONFIG_SET_STRING, option, path, 0) == 0;
}

/* The working directory must be that of the descriptors. */
static int new_overlay(int lower, const struct underlay *underlay) {
    AUTO_FREE char *name = xasprintf("%s/%s", underlay->cache, underlay->part);
    AUTO_CLOSE int both = make_way(layers, name);
    AUTO_CLOSE int upper = make_way(both, "upper"), work = make_way(both, "work");
    /* Unless it is volatile, its end waits for the whole disk. That leaves a mark to remove. */
    trim_remove(work, "work");
    AUTO_CLOSE int context = fsopen("overlay", FSOPEN_CLOEXEC);
    if (!set_layer(context, "lowerdir", lower) || !set_layer(context, "upperdir", upper) ||
        !set_layer(context, "workdir", work) ||
        fsconfig(context, FSCONFIG_SET_FLAG, "userxattr", NULL, 0) < 0 ||
        fsconfig(context, FSCONFIG_SET_FLAG, "volatile", NULL, 0) < 0 ||
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV);
}

/* No guard is placed inside a cache, so one that would need a guard is left out. */
static bool is_withheld(const char *path) {
    STRV_EACH (rule, &plan.deny)
        if (glob_covers(rule, path) || glob_reaches_below(rule, path))
            return true;
    STRV_EACH (secret, &plan.secret)
        if (path_within(path, secret) || path_within(secret, path))
            return true;
    return path_within(root_path, path);
}

static void look_for(const struct place *place, const struct underlay *underlay) {
    AUTO_FREE char *path = path_join(place->path, underlay->part);
    if (home_lacks(path) || access(path, F_OK) < 0 || plan_find(path) != place)
        return;
    AUTO_TRAIL struct trail real = trail_follow("/", path);
    if (!plan_untrusted_link(&real) && !is_withheld(path) && !is_withheld(real.path))
        found[found_count++] = (struct found){ underlay, place->path, xstrdup(real.path) };
}

void cache_find_underlays(void) {
    for (const struct place *place = plan.places; place < plan.places + plan.count; place++)
        for (size_t i = 0; place->kind == PLACE_CACHE && i < NITEMS(underlays); i++)
            if (streq(path_name(place->source), underlays[i].cache))
                look_for(place, &underlays[i]);
    if (found_count > 0)
        descriptors = open("/proc/self/fd", O_PATH | O_CLOEXEC);
}

static void put_underlay(const struct found *one) {
    AUTO_CLOSE int lower = guard_open_beneath(one->real, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int cache = path_open(AT_FDCWD, one->place, O_PATH);
    AUTO_CLOSE int target = make_way(cache, one->underlay->part);
    AUTO_CLOSE int overlay = new_overlay(lower, one->underlay);
    if (!view_attach(overlay, target))
        log_debug("%s does not show through: %m", one->real);
}

void cache_underlay(void) {
    if (found_count == 0)
        return;
    bool possible = claim_layers() && fchdir(descriptors) == 0;
    for (size_t i = 0; i < found_count; i++) {
        if (possible)
            put_underlay(&found[i]);
        free(found[i].real);
    }
    found_count = 0;
    if (chdir("/") < 0)
        fatal("cannot return to the sandbox's root: %m");
}

void cache_release(void) {
    trim_stop();
    cleanup_fd(&layers_lock);
    cleanup_fd(&in_use);
}
