#include "supervisor/includes.h"

static char *copy; /* the top of the worktree that this launch has moved to */

/* Makes the directory of one worktree, or with "" of this project's, and returns its real path. */
static const char *make_directory(const char *name) {
    const char *identity = project_identity(), *home = temp_real(launch.kigi_home);
    const char *path = temp_text("worktrees/%.40s-%.12s/%s", strrchr(identity, '/') + 1,
        temp_hash(bytes_of(identity)), name);
    AUTO_CLOSE int made = home ? home_open_directory(path) : -1;
    return made >= 0 ? temp_path(path, home) : failure("cannot use %s: %m", home_path(path));
}

/* A new cell, so that it sees the worktrees as they are now. */
static struct cell *cell_with(const char *directory) {
    annex_drop("worktrees");
    return directory ? annex_cell("worktrees", PAIRS("read_write", directory), 0) : NULL;
}

static char *rebased(const char *path, const char *from, const char *to) {
    return xasprintf("%s%s", to, path + strlen(from));
}

struct strv *worktree_originals(const char *path) {
    struct strv *paths = temp_list();
    PAIRS_EACH (name, top, &boundary_snapshot.settings)
        if (streq(name, "original") && path_within(path, project_root()))
            strv_adopt(paths, rebased(path, project_root(), top));
    return paths;
}

static void move_session(void) {
    struct preference remembered = preference_read();
    const char *original = temp(xstrdup(project_root()));
    launch.workspace = rebased(launch.workspace, original, copy);
    if (chdir(launch.workspace) < 0 || !streq(temp(getcwd(NULL, 0)), launch.workspace))
        fatal("%s is not a directory", launch.workspace);
    if (remembered.present && remembered.enabled && !launch_flag("subagent"))
        preference_write(true, remembered.profile);
    project_adopt(copy, project_identity());
    CONFIG_EACH (setting, FROM_PROJECT_FILES, "*")
        if (path_within(setting->file, original))
            setting->file = rebased(setting->file, original, copy);
    pairs_add(&boundary_snapshot.settings, "original", original);
    approval_load();
    boundary_renew();
    journal_move();
    ui_inform("working in the worktree %s", copy);
}

static void make_and_move(const char *name) {
    if (!matches("[[:alnum:]]*([[:alnum:]._-])", name))
        fatal("\"%s\" cannot name a worktree: use letters, digits, dots and hyphens", name);
    xreplace(&copy, make_directory(name));
    const struct strv *arguments = PAIRS("path", copy, "ref", launch_flag("ref"));
    if (!cell_query(cell_with(copy), "worktree-create", arguments)) {
        rmdir(either(copy, ""));
        fatal("%s", last_failure);
    }
    annex_drop("worktrees");
    move_session();
}

void worktree_enter(void) {
    const char *name = launch_flag("worktree");
    if (name)
        make_and_move(streq(name, "true") ? temp_text("%08x", arc4random()) : name);
    else if (launch_flag("ref"))
        fatal("--ref needs --worktree");
    /* Held to the end, so that nobody removes it meanwhile. */
    if (strstr(project_root(), "/worktrees/"))
        flock(home_open(project_root(), O_RDONLY | O_DIRECTORY), LOCK_SH | LOCK_NB);
}

void worktree_settle(struct strv *spend) {
    if (copy && launch_flag("subagent") &&
        cell_gather(boundary_cell(false), "worktree-settle", spend, spend, NULL))
        pairs_add(&launch.flags, "discard", pairs_get(spend, "discard"));
}

struct chan *worktree_start_job(struct job *job) {
    const char *directory = make_directory("");
    PAIRS_ADD(job->options, "directory", directory, "identity", project_identity());
    /* In a cell, the guards keep git's pointer files from being deleted. */
    if (directory && streq(job->name, "worktree-discard"))
        return job_in_helper(job, "kigi-discard");
    return cell_job(cell_with(directory), job);
}

void worktree_subcommand(void) {
    errand_run("worktree");
    if (streq(*strv_items(&launch.operands), "remove"))
        errand_run("worktree-discard");
}
