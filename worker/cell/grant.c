/* Turning grants into places, after checking where they really lead. */
#include "worker/cell/grant.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/original.h"
#include "worker/cell/plan.h"
#include "worker/checkpoint/store.h"

/* The state subtrees, less sessions, run and memory. */
static const char *const tool_state[] = { "worktrees", "worktree_pool", "tasks", "logs", "debug",
    "crash", "memtrace", "trace-exports", NULL };
static const char *const never_shown[] = { "sessions", "run", "memory", "auth.json", "config.toml",
    "sandbox-events.jsonl", NULL };

static bool in_kigi_entry(const char *path, const char *const *names) {
    for (; *names; names++) {
        AUTO_FREE char *entry = path_join(plan.kigi_home, *names);
        if (path_within(path, entry))
            return true;
    }
    return false;
}

bool grant_is_state(const char *path) {
    return in_kigi_entry(path, tool_state) || streq(path, plan.checkpoints);
}

static void check_grant(const char *given, const struct trail *trail, bool write) {
    const char *path = trail->path, *link = plan_untrusted_link(trail);
    if (link)
        fatal("cannot grant %s: it passes through the symbolic link %s, which a sandboxed "
              "command could have made; if you mean %s, grant that path",
            given, link, path);
    if (path_within(path, plan.kigi_home) && !grant_is_state(path) &&
        (write || streq(path, plan.kigi_home) || in_kigi_entry(path, never_shown)))
        fatal("cannot grant %s: it leads into the kigi home (%s), which is sealed; choose "
              "another directory",
            given, plan.kigi_home);
    if (path_within(path, "/proc") || path_within(path, "/dev/pts") ||
        path_within(path, PLAN_OWN_DIRECTORY) || streq(path, "/dev") || streq(path, "/run"))
        fatal("cannot grant %s: the sandbox has its own; grant something narrower", given);
}

static void put_grant(const char *given, enum place_kind kind) {
    AUTO_TRAIL struct trail trail = trail_follow("/", given);
    check_grant(given, &trail, kind == PLACE_WRITE);
    if (!trail.exists) {
        if (kind == PLACE_WRITE && !plan.sandbox.inspect_only)
            strv_adopt(&plan.warnings,
                xasprintf("%s is not writable in the sandbox: create it first", given));
        return;
    }
    if (kind == PLACE_WRITE && path_within(trail.path, "/dev") &&
        !path_within(trail.path, "/dev/shm"))
        kind = plan.sandbox.inspect_only ? PLACE_READ : PLACE_DEVICE;
    plan_put(trail.path, kind, NULL)->granted = true;
}

static bool is_own_directory(const struct trail *trail) {
    return trail->exists && S_ISDIR(trail->info.st_mode) && trail->info.st_uid == geteuid() &&
        !plan_untrusted_link(trail);
}

static bool leads_to(const char *base, const char *path, const char *expected) {
    AUTO_TRAIL struct trail trail = trail_follow(base, path ? path : "/");
    return path && streq(trail.path, expected);
}

/*
 * The git directory that a .git file stands for, or NULL. A tool can write such a file, so it
 * counts only if that directory, which the tool could not write, names this work tree in return.
 */
static char *pointed_git_directory(const char *top, const char *dot_git) {
    AUTO_FREE char *target = gitfile_pointer(top, ".git");
    if (target == NULL)
        return NULL;
    AUTO_TRAIL struct trail git = trail_follow(top, target);
    if (!is_own_directory(&git))
        return NULL;
    AUTO_FREE char *common = gitfile_pointer(git.path, "commondir");
    if (common == NULL) {
        AUTO_FREE char *config = path_join(git.path, "config");
        AUTO_STRV struct strv settings = { 0 };
        gitfile_read_config(config, &settings);
        bool submodule = leads_to(git.path, pairs_get(&settings, "core.worktree"), top);
        return submodule ? xstrdup(git.path) : NULL;
    }
    AUTO_FREE char *back = gitfile_pointer(git.path, "gitdir");
    AUTO_TRAIL struct trail shared = trail_follow(git.path, common);
    AUTO_FREE char *expected = xasprintf("%s/worktrees/%s", shared.path, path_name(git.path));
    bool linked =
        is_own_directory(&shared) && streq(git.path, expected) && leads_to(git.path, back, dot_git);
    return linked ? xstrdup(shared.path) : NULL;
}

/* A repository that holds the whole home is not this project's: its history has the secrets. */
static char *find_git_directory(const char *workspace) {
    AUTO_FREE char *top = xstrdup(workspace);
    while (!path_within(plan.home, top) && !streq(top, "/")) {
        AUTO_FREE char *dot_git = path_join(top, ".git");
        struct stat info;
        if (lstat(dot_git, &info) == 0) {
            if (info.st_uid != geteuid())
                return NULL;
            plan.repository = xstrdup(top);
            return S_ISDIR(info.st_mode) ? xstrdup(dot_git) : pointed_git_directory(top, dot_git);
        }
        char *parent = path_parent(top);
        free(top);
        top = parent;
    }
    return NULL;
}

static void put_repository(enum place_kind kind) {
    const char *workspace = plan.sandbox.workspace;
    AUTO_FREE char *git = find_git_directory(workspace);
    xreplace(&plan.git_directory, git);
    if (git == NULL || path_within(git, workspace) ||
        (path_within(git, plan.kigi_home) && !grant_is_state(git)))
        return;
    /* Git takes what it cannot see of the work tree for deleted, and must not commit that. */
    AUTO_FREE char *dot_entries = path_join(plan.home, ".");
    bool is_kigis = grant_is_state(plan.repository) && plan.sandbox.reads != READ_SYSTEM;
    if (is_kigis && !streq(plan.repository, workspace))
        put_grant(plan.repository, PLACE_READ);
    bool partial = !streq(plan.repository, workspace) && !is_kigis &&
        (plan.sandbox.reads == READ_SYSTEM ||
            (plan.sandbox.reads == READ_BUT_SECRETS && has_prefix(plan.repository, dot_entries)));
    put_grant(git, partial ? PLACE_READ : kind);
    strv_add_once(&plan.projects, git);
    if (!partial && !path_within(plan.repository, plan.home))
        plan_show("/", plan.repository);
}

/* For the cell in which only kigi's own jobs run: the store, and the session's journal to read. */
static void put_checkpoints(const char *session) {
    AUTO_FREE char *journal = path_join(session, "journal.jsonl");
    plan.checkpoints = store_path(session);
    if (!file_make_directories(plan.checkpoints))
        fatal("cannot create %s: %m", plan.checkpoints);
    plan_put(plan.checkpoints, PLACE_WRITE, NULL)->granted = true;
    plan_put(journal, PLACE_READ, NULL)->granted = true;
    /* It needs no caches, and must see git's hooks themselves rather than a copy under review. */
    xreplace(&plan.sandbox.cache, NULL);
    pairs_set(&plan.sandbox.settings, "attended", "false");
}

void grant_collect(void) {
    const struct sandbox *sandbox = &plan.sandbox;
    if (access(sandbox->workspace, X_OK) < 0)
        fatal("cannot work in %s: %m", sandbox->workspace);
    strv_add(&plan.projects, sandbox->workspace);
    STRV_EACH (path, &sandbox->read_write) {
        AUTO_TRAIL struct trail trail = trail_follow("/", path);
        strv_add_once(&plan.projects, trail.path);
    }

    enum place_kind kind = sandbox->writes == WRITE_TEMP ? PLACE_READ : PLACE_WRITE;
    put_grant(sandbox->workspace, kind);
    put_repository(kind);
    original_put();
    STRV_EACH (path, &sandbox->read_only)
        put_grant(path, PLACE_READ);
    STRV_EACH (path, &sandbox->read_write)
        put_grant(path, PLACE_WRITE);
    if (pairs_get(&sandbox->settings, "checkpoints"))
        put_checkpoints(pairs_get(&sandbox->settings, "checkpoints"));
}

static void keep_links(const char *const *paths) {
    for (; *paths; paths++) {
        AUTO_TRAIL struct trail trail = trail_follow("/", *paths);
        plan_keep_links(&trail);
    }
}

void grant_keep_links(void) {
    keep_links(WORDS(plan.sandbox.home));
    keep_links(strv_items(&plan.sandbox.read_only));
    keep_links(strv_items(&plan.sandbox.read_write));
}
