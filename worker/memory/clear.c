/* kigi memory clear. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>

#include "worker/memory/jobs.h"
#include "worker/memory/store.h"
#include "worker/memory/task.h"

#define OPEN_DIRECTORIES 8

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place) {
    if (remove(path) < 0)
        task_fail("cannot delete %s: %m", path);
    return 0;
}

static void remove_tree(const char *path) {
    if (nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS) < 0 && errno != ENOENT)
        task_fail("cannot delete %s: %m", path);
}

/* Every project's index holds a copy of the global file. */
static void remove_indexes(void) {
    AUTO_STRV struct strv projects = { 0 };
    store_entries(store.root, "*-*", &projects);
    STRV_EACH (project, &projects) {
        AUTO_FREE char *index = xasprintf("%s/index", project);
        struct stat info;
        if (lstat(project, &info) == 0 && S_ISDIR(info.st_mode))
            remove_tree(index);
    }
}

static bool is_asked(const char *flag) {
    return pairs_get(&task.arguments, flag) || pairs_get(&task.arguments, "all");
}

void clear_run(void) {
    struct stat info;
    bool project =
        (is_asked("workspace") || !is_asked("global")) && lstat(store.project, &info) == 0;
    bool global = is_asked("global") && lstat(store.global, &info) == 0;
    AUTO_BUF struct buf paths = { 0 };
    if (!project && !global) {
        buf_puts(&task.text, "There is nothing to clear.\n");
        return;
    }
    if (project)
        buf_printf(&paths, "%s/\n", store.project);
    if (global)
        buf_printf(&paths, "%s\n", store.global);
    if (!pairs_get(&task.arguments, "yes"))
        task_confirm("This cannot be undone.", "Delete", &paths);
    store_confine(SLICE_EVERYTHING);
    if (project)
        remove_tree(store.project);
    if (global) {
        remove_tree(store.global);
        remove_indexes();
    }
    buf_printf(&task.text, "Deleted:\n%s", paths.data);
}
