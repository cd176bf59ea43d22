/* Which files tell git what to run, and keeping each of them as the person left it. */
#include "worker/cell/git.h"

#include <bsd/sys/queue.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "worker/cell/aside.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/guard.h"
#include "worker/cell/identity.h"
#include "worker/cell/plan.h"
#include "worker/cell/vet.h"
#include "worker/cell/work/gitconfig.h"
#include "worker/cell/work/stage.h"

#define INCLUDE_DEPTH 10

struct repository {
    TAILQ_ENTRY(repository) link;
    char *path;
    bool made_by_tool;
    bool vetted; /* found harmless, and no tool has written since */
    struct strv guarded;
    uint64_t times;      /* of those, added up: a change in place sheds no guard */
    struct strv missing; /* control files that no mount can guard, so they are watched */
};

/* What one reading of a repository's configuration has found. */
struct survey {
    struct repository *repository;
    struct strv read, hook_paths;
    char *top;
};

static TAILQ_HEAD(, repository) repositories = TAILQ_HEAD_INITIALIZER(repositories);

static uint64_t stamp(const struct stat *info) {
    if (!S_ISREG(info->st_mode))
        return 0;
    return (uint64_t)info->st_mtim.tv_sec + (uint64_t)info->st_mtim.tv_nsec +
        (uint64_t)info->st_size;
}

/* Returns whether the file exists and is the person's. */
static bool control(struct repository *repository, const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    if (strv_has(&repository->missing, trail.path) || strv_has(&repository->missing, path))
        return false;
    guard_pin_trail(&trail);
    if (trail.exists)
        guard_hold(GUARD_READ_ONLY, trail.path);
    if (!plan_writes(trail.path))
        return trail.exists;
    if (trail.exists && !strv_has(&repository->guarded, trail.path))
        repository->times += stamp(&trail.info);
    strv_add_once(trail.exists ? &repository->guarded : &repository->missing, trail.path);
    return trail.exists;
}

static bool control_in(struct repository *repository, const char *directory, const char *name) {
    AUTO_FREE char *path = path_join(directory, name);
    return control(repository, path);
}

/* A hook is often a link to a script in the work tree. */
static void control_hooks(struct repository *repository, const char *path) {
    DIR *hooks = control(repository, path) ? opendir(path) : NULL;
    if (hooks == NULL)
        return;
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    stage_admit(trail.path);
    for (const struct dirent *entry; (entry = readdir(hooks));)
        if (entry->d_type != DT_REG && !strchr(entry->d_name, '.'))
            control_in(repository, path, entry->d_name);
    closedir(hooks);
}

/* Every include counts, whatever its condition, since a tool can switch the branch. */
static void control_config(struct survey *survey, const char *git, const char *path, int depth) {
    if (depth > INCLUDE_DEPTH || strv_has(&survey->read, path) ||
        !control(survey->repository, path))
        return;
    strv_add(&survey->read, path);
    AUTO_STRV struct strv settings = { 0 };
    AUTO_FREE char *directory = path_parent(path);
    gitfile_read_config(path, &settings);
    PAIRS_EACH (name, value, &settings) {
        if (streq(name, "core.hookspath") && value[0]) {
            strv_add_once(&survey->hook_paths, value);
        } else if (streq(name, "core.worktree")) {
            free(survey->top);
            survey->top = gitfile_path(value, git, plan.home);
        } else if (gitfile_is_include(name) && value[0]) {
            AUTO_FREE char *included = gitfile_path(value, directory, plan.home);
            control_config(survey, git, included, depth + 1);
        }
    }
}

static void control_directory(struct survey *survey, const char *git) {
    struct repository *repository = survey->repository;
    AUTO_FREE char *named =
        control_in(repository, git, "commondir") ? gitfile_pointer(git, "commondir") : NULL;
    AUTO_TRAIL struct trail common = trail_follow(git, named ? named : ".");
    if (named) {
        AUTO_FREE char *way = gitfile_path(named, git, plan.home);
        guard_pin(way);
        control_in(repository, git, "gitdir");
    }
    AUTO_FREE char *config = path_join(common.path, "config");
    AUTO_FREE char *own_config = path_join(git, "config.worktree");
    AUTO_FREE char *hooks = path_join(common.path, "hooks");
    gitconfig_mend(config);
    control_config(survey, git, config, 0);
    control_config(survey, git, own_config, 0);
    if (strv_has(&repository->guarded, config))
        gitconfig_admit(config, survey->top);
    control_hooks(repository, hooks);
    strv_add_all(&survey->hook_paths, strv_items(&identity.hook_paths));
    STRV_EACH (value, &survey->hook_paths) {
        AUTO_FREE char *path = gitfile_path(value, survey->top, plan.home);
        control_hooks(repository, path);
    }
}

static bool times_have_changed(struct repository *repository) {
    uint64_t before = repository->times;
    struct stat info;
    repository->times = 0;
    STRV_EACH (path, &repository->guarded)
        if (stat(path, &info) == 0)
            repository->times += stamp(&info);
    return repository->times != before;
}

static void guard_repository(struct repository *repository) {
    const char *path = repository->path;
    bool has_tree = streq(path_name(path), ".git");
    AUTO_FREE char *top = has_tree ? path_parent(path) : xstrdup(path);
    AUTO_FREE char *git = xstrdup(path);
    struct stat info;
    if (has_tree && (stat(path, &info) < 0 || !S_ISDIR(info.st_mode))) {
        AUTO_FREE char *named = control(repository, path) ? gitfile_pointer(top, ".git") : NULL;
        if (named == NULL)
            return;
        free(git);
        git = gitfile_path(named, top, plan.home);
    }
    guard_pin(git);
    struct survey survey = { repository, .top = xstrdup(top) };
    control_directory(&survey, git);
    strv_free(&survey.read);
    strv_free(&survey.hook_paths);
    free(survey.top);
    times_have_changed(repository);
}

void git_found(const char *path, bool suspect) {
    struct repository *repository = NULL;
    TAILQ_FOREACH (repository, &repositories, link)
        if (streq(repository->path, path))
            return;
    repository = xcalloc(1, sizeof(*repository));
    repository->path = xstrdup(path);
    repository->made_by_tool = suspect;
    TAILQ_INSERT_TAIL(&repositories, repository, link);
    if (!suspect)
        guard_repository(repository);
}

static void forget(struct repository *repository) {
    TAILQ_REMOVE(&repositories, repository, link);
    strv_free(&repository->guarded);
    strv_free(&repository->missing);
    free(repository->path);
    free(repository);
}

/* What now stands at a path that was missing: the file, or a new link on the way. Or NULL. */
static char *find_arrival(const char *path) {
    AUTO_CLOSE int fd = path_open(AT_FDCWD, path, O_PATH);
    if (fd < 0 && errno != ELOOP)
        return NULL;
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    struct stat info;
    STRV_EACH (hop, &trail.hops)
        if (lstat(hop, &info) == 0 && S_ISLNK(info.st_mode))
            return xstrdup(hop);
    return trail.exists ? xstrdup(trail.path) : NULL;
}

/* Returns whether the person has changed something, which may name further control files. */
static bool hold_controls(struct repository *repository, bool suspect, struct strv *notices) {
    bool changed = false;
    AUTO_STRV struct strv missing = repository->missing, guarded = repository->guarded;
    repository->missing = repository->guarded = (struct strv){ 0 };
    STRV_EACH (path, &missing) {
        AUTO_FREE char *arrival = find_arrival(path);
        if (arrival && suspect)
            aside_put(arrival,
                "it appeared while a sandboxed command ran, and git would obey it "
                "outside",
                notices);
        if (arrival && !suspect)
            changed = true;
        else
            strv_add(&repository->missing, path);
    }
    STRV_EACH (path, &guarded) {
        enum guard_state state = guard_hold(GUARD_READ_ONLY, path);
        strv_add(state == GUARD_ABSENT ? &repository->missing : &repository->guarded, path);
        changed |= state == GUARD_PLACED;
    }
    return times_have_changed(repository) || changed;
}

/* A tool leaves its repository vetted, so anything else in it is the person taking it over. */
static bool is_taken_over(const struct repository *repository) {
    AUTO_STRV struct strv referred = { 0 };
    return repository->vetted && !vet_repository(repository->path, &referred, NULL);
}

void git_hold(bool suspect, struct strv *notices) {
    struct repository *repository = NULL, *next = NULL;
    TAILQ_FOREACH_SAFE (repository, &repositories, link, next) {
        struct stat info;
        repository->vetted &= !suspect;
        if (lstat(repository->path, &info) < 0 && (errno == ENOENT || errno == ENOTDIR)) {
            forget(repository);
        } else if (repository->made_by_tool ? is_taken_over(repository)
                                            : hold_controls(repository, suspect, notices)) {
            repository->made_by_tool = false;
            guard_repository(repository);
        }
    }
}

void git_vet(struct strv *notices) {
    struct repository *repository = NULL;
    TAILQ_FOREACH (repository, &repositories, link) {
        AUTO_STRV struct strv referred = { 0 };
        if (!repository->made_by_tool || repository->vetted)
            continue;
        /* A second look tells whether setting aside has worked. */
        repository->vetted = vet_repository(repository->path, &referred, notices) ||
            vet_repository(repository->path, &referred, NULL);
        STRV_EACH (path, &referred)
            git_found(path, true);
    }
}

bool git_has_tools_own(void) {
    const struct repository *repository = TAILQ_FIRST(&repositories);
    while (repository && !repository->made_by_tool)
        repository = TAILQ_NEXT(repository, link);
    return repository != NULL;
}
