/* The walk reads names only. It heeds no ignore file, because a tool can write those. */
#include "worker/cell/index.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "policy/glob.h"
#include "worker/cell/autorun.h"
#include "worker/cell/explain.h"
#include "worker/cell/git.h"
#include "worker/cell/guard.h"
#include "worker/cell/plan.h"
#include "worker/cell/sockets.h"

#define ENTRIES_PER_STEP 2000
#define LISTING_SIZE 32768

enum { HAS_HEAD = 1, HAS_OBJECTS = 2, HAS_REFS = 4, HAS_COMMONDIR = 8 };

struct visit {
    const char *directory, *autorun;
    int fd;
    bool suspect, descend, in_project;
    unsigned git_signs;
    struct strv deny, protect; /* the patterns that reach into this directory */
};

static struct strv roots, unvisited;
static struct strv masks, protected;
static struct strv made_by_tools; /* .env files that stay readable for the rest of this turn */
static bool turn_begins;

static void hold_match(enum guard_kind kind, const char *path) {
    if (guard_hold(kind, path) == GUARD_PLACED)
        strv_add_once(kind == GUARD_MASK ? &masks : &protected, path);
}

static bool in_project(const char *path) {
    STRV_EACH (project, &plan.projects)
        if (path_within(path, project))
            return true;
    return false;
}

/* A repository can hold a link to anywhere, and must not get to mask the system with it. */
static void hold_link(enum guard_kind kind, const char *path, bool env) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    if (!trail.exists || path_within(plan.sandbox.workspace, trail.path) ||
        !(in_project(trail.path) || path_within(trail.path, plan.home)))
        return;
    if (env && (!S_ISREG(trail.info.st_mode) || explain_is_open_env(trail.path)))
        return;
    guard_pin(path);
    hold_match(kind, trail.path);
}

static bool matches(const struct strv *patterns, const char *path) {
    STRV_EACH (pattern, patterns)
        if (glob_covers(pattern, path))
            return true;
    return false;
}

static bool reaches_below(const struct strv *patterns, const char *directory) {
    STRV_EACH (pattern, patterns)
        if (glob_reaches_below(pattern, directory))
            return true;
    return false;
}

static bool hides_env(const struct visit *visit, const char *path) {
    if (!explain_is_secret_env(path))
        return false;
    if (visit->suspect && !turn_begins)
        strv_add_once(&made_by_tools, path);
    return !strv_has(&made_by_tools, path);
}

static bool is_worth_entering(const struct visit *visit, const char *path, const char *name) {
    if (strv_has(&roots, path))
        return false;
    if (reaches_below(&visit->deny, path) || reaches_below(&visit->protect, path))
        return true;
    if (name[0] == '.' && streq(visit->directory, plan.home))
        return false;
    bool bulk = streq(path_name(visit->directory), ".git") &&
        word_index(WORDS("objects", "lfs"), name) >= 0;
    return visit->in_project && !bulk;
}

static bool guards_git(const char *path) {
    return plan_guards_projects() && plan_writes(path);
}

static void visit_entry(struct visit *visit, const char *name, unsigned char type) {
    int sign = strchr("Horc", name[0])
        ? word_index(WORDS("HEAD", "objects", "refs", "commondir"), name)
        : -1;
    visit->git_signs |= sign < 0 ? 0 : 1U << sign;
    bool autorun = visit->in_project && type != DT_DIR && autorun_matches(name, visit->autorun);
    if (type != DT_DIR && type != DT_SOCK && name[0] != '.' && !autorun && !visit->deny.len &&
        !visit->protect.len)
        return;

    AUTO_FREE char *path = path_join(visit->directory, name);
    bool denied = matches(&visit->deny, path);
    bool env = !denied && type != DT_DIR && hides_env(visit, path);
    if (denied || env || matches(&visit->protect, path)) {
        enum guard_kind kind = denied || env ? GUARD_MASK : GUARD_READ_ONLY;
        if (type == DT_LNK)
            hold_link(kind, path, env);
        else
            hold_match(kind, path);
    }
    if (type == DT_SOCK)
        sockets_found(path, visit->suspect);
    if (autorun && plan_writes(path))
        autorun_see(path, visit->suspect);
    if (visit->in_project && streq(name, ".git") && guards_git(path))
        git_found(path, visit->suspect);
    if (type == DT_DIR && visit->descend && !denied && is_worth_entering(visit, path, name))
        strv_add(&unvisited, path);
}

static size_t visit_entries(struct visit *visit) {
    static _Alignas(struct dirent64) char listing[LISTING_SIZE];
    size_t count = 0;
    for (ssize_t len; (len = getdents64(visit->fd, listing, sizeof(listing))) > 0;) {
        for (ssize_t at = 0; at < len; count++) {
            const struct dirent64 *entry = (const void *)(listing + at);
            const char *name = entry->d_name;
            unsigned char type = entry->d_type;
            struct stat info;
            at += entry->d_reclen;
            if (type == DT_UNKNOWN && fstatat(visit->fd, name, &info, AT_SYMLINK_NOFOLLOW) == 0)
                type = IFTODT(info.st_mode);
            if (name[0] != '.' || (!streq(name, ".") && !streq(name, "..")))
                visit_entry(visit, name, type);
        }
    }
    return count;
}

static void select_patterns(
    struct strv *selected, const struct strv *rules, const char *directory) {
    STRV_EACH (rule, rules)
        if (path_is_pattern(rule) && glob_reaches_below(rule, directory))
            strv_add(selected, rule);
}

/* A tool could close a directory to the walk, and open it again afterwards. */
static void mask_if_closed(const char *directory) {
    struct stat info;
    if (errno == EACCES && lstat(directory, &info) == 0 && info.st_uid == geteuid() &&
        plan_writes(directory))
        hold_match(GUARD_MASK, directory);
}

/* Returns the number of entries. */
static size_t visit_directory(const char *directory, bool suspect, bool descend) {
    enum place_kind kind = plan_find(directory)->kind;
    if (kind == PLACE_PROC || kind == PLACE_CACHE || streq(directory, "/sys"))
        return 0;
    AUTO_CLOSE int fd = path_open(AT_FDCWD, directory, O_RDONLY | O_DIRECTORY);
    if (fd < 0) {
        mask_if_closed(directory);
        return 0;
    }
    struct visit visit = { directory, autorun_files_in(directory), fd, suspect, descend,
        in_project(directory) };
    select_patterns(&visit.deny, &plan.deny, directory);
    select_patterns(&visit.protect, &plan.protect, directory);
    size_t count = visit_entries(&visit);
    strv_free(&visit.deny);
    strv_free(&visit.protect);

    /* Git takes any such directory for a bare repository, if the person's shell enters it. */
    unsigned bare = HAS_HEAD | HAS_OBJECTS | HAS_REFS, linked = HAS_HEAD | HAS_COMMONDIR;
    if (((visit.git_signs & bare) == bare || (visit.git_signs & linked) == linked) &&
        visit.in_project && guards_git(directory))
        git_found(directory, suspect);
    return count;
}

static void add_pattern_roots(const struct strv *rules) {
    STRV_EACH (rule, rules) {
        AUTO_FREE char *head = xstrndup(rule, strcspn(rule, PATH_WILDCARDS));
        AUTO_FREE char *root = path_parent(head);
        if (path_is_pattern(rule))
            strv_add_once(&roots, root);
    }
}

void index_begin_walk(bool new_turn) {
    if (roots.len == 0) {
        strv_add_all(&roots, strv_items(&plan.projects));
        add_pattern_roots(&plan.deny);
        add_pattern_roots(&plan.protect);
    }
    strv_free(&unvisited);
    strv_add_all(&unvisited, strv_items(&roots));
    turn_begins |= new_turn;
    if (new_turn)
        strv_free(&made_by_tools);
    /* From a subdirectory, the top of the work tree is in sight though it is not walked. */
    if (plan.repository && !in_project(plan.repository))
        visit_directory(plan.repository, false, false);
}

bool index_continue_walk(bool suspect) {
    for (size_t seen = 0; unvisited.len > 0 && seen < ENTRIES_PER_STEP;) {
        AUTO_FREE char *directory = unvisited.item[--unvisited.len];
        unvisited.item[unvisited.len] = NULL;
        seen += 10 + visit_directory(directory, suspect, true);
    }
    turn_begins &= unvisited.len > 0;
    return unvisited.len > 0;
}

void index_glance(bool suspect) {
    static struct timespec last;
    struct stat info;
    if (stat(plan.sandbox.workspace, &info) < 0 ||
        (info.st_ctim.tv_sec == last.tv_sec && info.st_ctim.tv_nsec == last.tv_nsec))
        return;
    last = info.st_ctim;
    visit_directory(plan.sandbox.workspace, suspect, false);
}

void index_hold(bool suspect, struct strv *notices) {
    guard_hold_plan();
    STRV_EACH (path, &masks)
        guard_hold(GUARD_MASK, path);
    STRV_EACH (path, &protected)
        guard_hold(GUARD_READ_ONLY, path);
    git_hold(suspect, notices);
}

const struct strv *index_masks(void) {
    return &masks;
}
