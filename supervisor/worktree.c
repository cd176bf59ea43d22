#include "supervisor/includes.h"

static char *copy; /* the top of the worktree that this launch has moved to */

/* Makes the directory of one worktree, or with "" of this project's. */
static char *make_directory(const char *name, char **cause) {
    char hash[HASH_TEXT_SIZE], *real = NULL;
    const char *identity = project_identity();
    AUTO_FREE char *all = home_state_directory("worktrees");
    AUTO_FREE char *path =
        xasprintf("%s/%.40s-%.12s%s%s", all ? all : "", strrchr(identity, '/') + 1,
            hash_text(identity, strlen(identity), hash), *name ? "/" : "", name);
    /* Only the kigi home itself may be reached by a link. */
    if (!all || !file_make_directories(path) || !(real = realpath(path, NULL)) ||
        !has_suffix(real, path + strlen(all)))
        fail(cause, "cannot use %s: %m", path);
    return real;
}

/* A new cell, so that it sees the worktrees as they are now. */
static struct cell *cell_with(const char *directory, char **cause) {
    struct strv grant = { (char **)WORDS("read_write", directory), 2 };
    annex_drop("worktrees", NULL);
    return *cause ? NULL : annex_cell("worktrees", &grant, 0, cause);
}

static char *rebased(const char *path, const char *from, const char *to) {
    return path_within(path, from) ? xasprintf("%s%s", to, path + strlen(from)) : NULL;
}

void worktree_originals(const char *path, struct strv *paths) {
    PAIRS_EACH (name, top, &boundary_snapshot()->settings)
        if (streq(name, "original") && path_within(path, project_root()))
            strv_adopt(paths, rebased(path, project_root(), top));
}

static void move_session(void) {
    struct preference remembered = preference_read();
    AUTO_FREE char *original = xstrdup(project_root());
    launch.workspace = rebased(launch.workspace, original, copy);
    AUTO_FREE char *real = chdir(launch.workspace) == 0 ? getcwd(NULL, 0) : NULL;
    if (!streq(real, launch.workspace))
        fatal("%s is not a directory", launch.workspace);
    if (remembered.present && remembered.enabled && !launch_flag("subagent"))
        preference_write(true, remembered.profile);
    project_adopt(copy, project_identity());
    CONFIG_EACH (setting, FROM_PROJECT_FILES, NULL)
        if (path_within(setting->file, original))
            setting->file = rebased(setting->file, original, copy);
    pairs_add(&boundary_snapshot()->settings, "original", original);
    approval_load();
    boundary_renew();
    journal_move();
    ui_notice(NOTICE_INFO, "working in the worktree %s", copy);
}

static void make_and_move(const char *given) {
    char *cause = NULL;
    AUTO_FREE char *name = streq(given, "true") ? xasprintf("%08x", arc4random()) : xstrdup(given);
    if (fnmatch("[[:alnum:]]*([[:alnum:]._-])", name, FNM_EXTMATCH) != 0)
        fatal("\"%s\" cannot name a worktree: use letters, digits, dots and hyphens", name);
    struct cell *cell = cell_with(copy = make_directory(name, &cause), &cause);
    AUTO_STRV struct strv arguments = { 0 };
    pairs_add(&arguments, "path", copy);
    pairs_add(&arguments, "ref", launch_flag("ref"));
    if (!cell || !cell_query(cell, "worktree-create", &arguments, NULL, NULL, &cause)) {
        rmdir(copy ? copy : "");
        fatal("%s", cause);
    }
    annex_drop("worktrees", NULL);
    move_session();
}

void worktree_enter(void) {
    if (launch_flag("worktree"))
        make_and_move(launch_flag("worktree"));
    else if (launch_flag("ref"))
        fatal("--ref needs --worktree");
    /* Held to the end, so that nobody removes it meanwhile. */
    if (strstr(project_root(), "/worktrees/"))
        flock(open(project_root(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
            LOCK_SH | LOCK_NB);
}

void worktree_settle(struct strv *spend) {
    AUTO_FREE char *cause = NULL;
    struct cell *cell = copy && launch_flag("subagent") ? boundary_cell(false, &cause) : NULL;
    if (cell && cell_query(cell, "worktree-settle", spend, spend, NULL, &cause))
        pairs_add(&launch.flags, "discard", pairs_get(spend, "discard"));
}

struct chan *worktree_start_job(struct job *job, char **cause) {
    AUTO_FREE char *directory = make_directory("", cause);
    pairs_add(&job->options, "directory", directory);
    pairs_add(&job->options, "identity", project_identity());
    /* In a cell, the guards keep git's pointer files from being deleted. */
    return streq(job->name, "worktree-discard") ? job_in_helper(job, "kigi-discard")
                                                : job_in_cell(job, cell_with(directory, cause));
}

int worktree_subcommand(void) {
    boundary_survey();
    boundary_choose();
    errand_run("worktree");
    return streq(*strv_items(&launch.operands), "remove") ? errand_run("worktree-discard") : 0;
}
