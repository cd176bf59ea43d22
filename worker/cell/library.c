#include "worker/cell/library.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/file.h"
#include "worker/cell/grant.h"
#include "worker/cell/plan.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/withhold.h"
#include "worker/tools/library/shelf.h"
#include "worker/tools/library/walk.h"

#define MOVED_HOME PLAN_OWN_DIRECTORY "/home"
#define CACHE_DEPTH 3 /* MARKETPLACE/NAME/VERSION */
/* The policy may have waited for the person, who may have added a skill meanwhile. */
#define FRESH_MS 50

static const char *const folders[] = { "skills", "commands", "agents", "personas", "plugins",
    NULL };

static struct strv kept; /* resolved, shown and sealed */
static bool has_plugins, moves_home;
static struct early {
    struct early *next;
    char *folder; /* NULL once its walk is taken */
    int64_t began_at;
    struct walk walk;
} * earlier;

static bool lies_in(const struct strv *directories, const char *path) {
    STRV_EACH (directory, directories)
        if (path_within(path, directory))
            return true;
    return false;
}

static bool is_kigis_own(const char *path) {
    for (const char *const *name = folders; *name && !moves_home; name++) {
        AUTO_FREE char *folder = path_join(plan.kigi_home, *name);
        if (path_within(path, folder))
            return false;
    }
    return path_within(path, plan.kigi_home);
}

static bool is_plain(const char *path) {
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_PATH);
    return fd >= 0;
}

static void seal(const char *path) {
    /* The kigi home is sealed whole, but for its state. */
    if (path_within(path, plan.kigi_home) && !grant_is_state(path) && is_plain(path))
        return;
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    strv_add(&plan.sandbox.sealed, path);
    if (plan_writes(trail.path) && lies_in(&plan.projects, trail.path) &&
        !lies_in(&kept, trail.path) && !path_within(trail.path, plan.kigi_home))
        strv_adopt(&plan.warnings,
            xasprintf("%s is read-only in the sandbox, because your own skills or plugins are "
                      "loaded from it",
                trail.path));
}

static void show(const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    if (!trail.exists || plan_untrusted_link(&trail) || is_kigis_own(trail.path) ||
        path_within(plan.home, trail.path))
        return;
    /* As a grant, it is shown even within the kigi home, and with the links that lead to it. */
    strv_add(&plan.sandbox.read_only, moves_home ? trail.path : path);
    if (lies_in(&kept, trail.path) ||
        (plan_shows(trail.path) && !path_within(trail.path, plan.kigi_home)))
        return;
    plan_put(trail.path, PLACE_READ, NULL)->granted = true;
    strv_add(&kept, trail.path);
}

static void keep(const char *path) {
    seal(path);
    show(path);
}

static struct walk walk_now(const char *folder, bool skills) {
    struct walk walk = { .skills = skills, .beside = ".env" };
    walk_add(&walk, folder);
    return walk;
}

void library_look_ahead(const char *home, const char *kigi_home) {
    for (const struct shelf *shelf = shelves; shelf->name; shelf++) {
        struct early *early = xcalloc(1, sizeof(*early));
        char *folder =
            shelf == shelves ? path_join(kigi_home, "skills") : shelf_folder(shelf, home, "skills");
        *early = (struct early){ earlier, folder, monotonic_ms() };
        early->walk = walk_now(folder, true);
        earlier = early;
    }
}

static struct walk take_walk(const char *folder, bool skills) {
    for (struct early *early = earlier; early && skills; early = early->next)
        if (streq(early->folder, folder) && monotonic_ms() - early->began_at < FRESH_MS) {
            xreplace(&early->folder, NULL);
            return early->walk;
        }
    return walk_now(folder, skills);
}

/* A link may have come with somebody's skill, so it shows nothing but definitions. */
static void keep_definitions(const char *folder, bool skills) {
    struct walk walk = take_walk(folder, skills);
    STRV_EACH (link, &walk.links)
        if (!streq(link, folder))
            seal(link);
    withhold_env(folder);
    STRV_EACH (directory, &walk.accompanied)
        withhold_env(directory);
    STRV_EACH (file, &walk.files) {
        AUTO_FREE char *real = lies_in(&walk.links, file) ? path_resolve(file, "/") : NULL;
        if (real == NULL || !walk_is_markdown(real))
            continue;
        AUTO_FREE char *directory = path_parent(file);
        if (skills)
            show(directory);
        if (!skills || strv_has(&walk.links, file))
            show(file);
    }
    walk_free(&walk);
}

static void withhold_below(const char *directory, int depth) {
    AUTO_STRV struct strv children = { 0 };
    if (depth == 0)
        withhold_of_plugin(directory);
    else
        walk_children(directory, &children);
    STRV_EACH (child, &children)
        withhold_below(child, depth - 1);
}

static void keep_market_lists(const char *folder) {
    AUTO_STRV struct strv markets = { 0 };
    AUTO_FREE char *real = path_resolve(folder, "/");
    walk_children(real ? real : folder, &markets);
    STRV_EACH (market, &markets) {
        AUTO_FREE char *list = path_join(market, SHELF_MARKET);
        /* One behind a link is not shown, but a session without the sandbox would obey it. */
        (is_plain(list) ? keep : seal)(list);
    }
}

/* Beside its plugins, Claude Code keeps their data and its marketplaces, which may hold tokens. */
static void keep_plugins(const char *folder, bool foreign) {
    AUTO_STRV struct strv children = { 0 };
    AUTO_FREE char *index = path_join(folder, SHELF_CLAUDE_INDEX);
    if (foreign && lstat(index, &(struct stat){ 0 }) == 0)
        keep(index);
    walk_children(folder, &children);
    has_plugins |= children.len > 0;
    STRV_EACH (child, &children) {
        AUTO_FREE char *target = path_read_link(child);
        if (foreign ? shelf_has_manifest(child) || has_suffix(child, "/cache") : target != NULL)
            keep(child);
        else if (target)
            seal(child); /* a manifest would make it a plugin */
        if (foreign && has_suffix(child, "/marketplaces"))
            keep_market_lists(child);
        withhold_below(child, foreign && has_suffix(child, "/cache") ? CACHE_DEPTH : 0);
    }
}

/* Appends pairs: each folder of the user's that exists, and the vendor that it belongs to or "". */
static void find_folders(struct strv *found) {
    for (const struct shelf *shelf = shelves; shelf->name; shelf++) {
        AUTO_FREE char *top = shelf_folder(shelf, NULL, "");
        bool exists = shelf == shelves || access(top, F_OK) == 0;
        for (const char *const *name = folders; exists && *name; name++) {
            AUTO_FREE char *folder = shelf_folder(shelf, NULL, *name);
            if (folder && lstat(folder, &(struct stat){ 0 }) == 0)
                pairs_add(found, folder, shelf->vendor ? shelf->vendor : "");
        }
    }
}

/* Showing part of a kigi home that git tracks would make the rest look deleted, and be committed
 * so. */
static bool is_home_in_work_tree(void) {
    return !tier_is_landlock() && plan_shows(plan.kigi_home) &&
        (lies_in(&plan.projects, plan.kigi_home) ||
            (plan.repository && path_within(plan.kigi_home, plan.repository)));
}

static void move_home(void) {
    for (const char *const *name = folders; *name; name++) {
        AUTO_TRAIL struct trail trail = trail_follow(plan.kigi_home, *name);
        AUTO_FREE char *place = path_join(MOVED_HOME, *name),
                       *usual = path_join(plan.kigi_home, *name);
        if (trail.exists && streq(trail.path, usual)) {
            plan_append(place, PLACE_READ, usual);
            withhold_in_copy(usual, place);
        } else if (trail.exists && plan_shows(trail.path) && !is_kigis_own(trail.path)) {
            plan_append(place, PLACE_LINK, trail.path);
        }
    }
    shelf_moved_home = MOVED_HOME;
}

void library_prepare(void) {
    AUTO_FREE char *data = shelf_plugin_data("");
    AUTO_FREE char *plugins = shelf_folder(shelves, NULL, "plugins");
    /* Only what exists can be shown, and the person may install their first one meanwhile. */
    if (pairs_get(&plan.sandbox.settings, "attended"))
        mkdir(plugins, 0700);
    STRV_EACH (path, &plan.sandbox.read_write)
        if (path_within(path, data))
            file_make_directories(path);
}

void library_put(void) {
    AUTO_STRV struct strv found = { 0 }, skills = { 0 }, plugins = { 0 };
    moves_home = is_home_in_work_tree();
    find_folders(&found);
    shelf_configured("skills.paths", &skills);
    shelf_configured("plugins.paths", &plugins);
    shelf_configured("plugin-dir", &plugins);
    /* The folders first, since most links lead from one of them to another. */
    PAIRS_EACH (folder, vendor, &found)
        (*vendor && has_suffix(folder, "/plugins") ? seal : keep)(folder);
    STRV_EACH (path, &skills)
        keep(path);
    STRV_EACH (path, &plugins)
        keep(path);
    PAIRS_EACH (folder, vendor, &found)
        if (has_suffix(folder, "/plugins"))
            keep_plugins(folder, *vendor);
        else
            keep_definitions(folder, has_suffix(folder, "/skills"));
    STRV_EACH (path, &skills)
        keep_definitions(path, true);
    STRV_EACH (path, &plugins)
        withhold_of_plugin(path);
    withhold_plugin_data();
    has_plugins |= plugins.len > 0;
    if (moves_home)
        move_home();
}

bool library_may_have_plugins(void) {
    return has_plugins || !plan.sandbox.enabled;
}
