/* Settings that run programs have free-form names, so only known harmless ones pass. */
#include "worker/cell/vet.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/cell/aside.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/plan.h"

static const char *const harmless[] = { "core.repositoryformatversion", "core.filemode",
    "core.bare", "core.logallrefupdates", "core.ignorecase", "core.precomposeunicode",
    "core.symlinks", "core.autocrlf", "core.eol", "core.safecrlf", "core.quotepath",
    "core.sparsecheckout", "core.sparsecheckoutcone", "core.longpaths", "remote.*.url",
    "remote.*.pushurl", "remote.*.fetch", "remote.*.push", "remote.*.promisor",
    "remote.*.partialclonefilter", "remote.*.tagopt", "remote.*.mirror", "remote.*.prune",
    "remote.*.gh-resolved", "remote.pushdefault", "branch.*.remote", "branch.*.pushremote",
    "branch.*.merge", "branch.*.rebase", "branch.*.description", "submodule.*.url",
    "submodule.*.active", "submodule.active", "user.name", "user.email", "extensions.*",
    "init.defaultbranch", "pull.rebase", "pull.ff", "push.default", "push.autosetupremote",
    "commit.gpgsign", "tag.gpgsign", "gc.auto", "maintenance.auto", "index.*", "advice.*",
    "color.*", "lfs.repositoryformatversion", "lfs.*.access", NULL };

struct vetting {
    struct strv *referred, *notices;
    bool harmless;
};

static bool reject(struct vetting *vetting, const char *path, const char *why) {
    vetting->harmless = false;
    return vetting->notices && aside_put(path, why, vetting->notices);
}

/* Anywhere else, the same path could mean other files outside the cell than inside. */
static bool stays_in_project(const struct trail *trail) {
    STRV_EACH (hop, &trail->hops)
        if (!plan_shows(hop))
            return false;
    return plan_writes(trail->path);
}

static void vet_reference(struct vetting *vetting, const char *path, const char *target) {
    AUTO_FREE char *directory = path_parent(path);
    AUTO_TRAIL struct trail trail = trail_follow(directory, target);
    if (!stays_in_project(&trail))
        reject(vetting, path, "a sandboxed command pointed it out of the project");
    else if (trail.exists)
        strv_add(vetting->referred, trail.path);
}

static void vet_pointer(struct vetting *vetting, const char *directory, const char *name) {
    AUTO_FREE char *path = path_join(directory, name);
    struct stat info;
    if (lstat(path, &info) < 0)
        return;
    AUTO_FREE char *target = gitfile_pointer(directory, name);
    AUTO_FREE char *link = path_read_link(path);
    if (link && streq(name, ".git") && stat(path, &info) == 0 && S_ISDIR(info.st_mode))
        vet_reference(vetting, path, link);
    else if (target && link == NULL)
        vet_reference(vetting, path, target);
    else if (link || info.st_size > PATH_MAX)
        reject(vetting, path, "a sandboxed command made it, and where it leads is unclear");
}

static bool is_harmless(const char *git, const char *name, const char *value) {
    if (!streq(name, "core.worktree"))
        return gitfile_matches(name, harmless);
    AUTO_TRAIL struct trail tree = trail_follow(git, value);
    return stays_in_project(&tree);
}

static void vet_config(struct vetting *vetting, const char *git, const char *file) {
    AUTO_FREE char *path = path_join(git, file);
    struct stat info;
    if (lstat(path, &info) < 0 || S_ISDIR(info.st_mode))
        return;
    AUTO_STRV struct strv settings = { 0 };
    AUTO_BUF struct buf kept = { 0 };
    bool whole = S_ISREG(info.st_mode) && gitfile_read_config(path, &settings);
    const char *first = NULL;
    PAIRS_EACH (name, value, &settings)
        if (is_harmless(git, name, value))
            gitfile_print_setting(&kept, name, value);
        else if (first == NULL)
            first = name;
    if (whole && first == NULL)
        return;
    AUTO_FREE char *why = first
        ? xasprintf("a sandboxed command set %.80s, which git would obey outside the sandbox "
                    "(the harmless settings were kept)",
              first)
        : xstrdup("a sandboxed command wrote it, and it is not plain git configuration");
    if (!reject(vetting, path, why))
        return;
    AUTO_CLOSE int directory = path_open(AT_FDCWD, git, O_PATH);
    AUTO_CLOSE int fd = openat(directory, file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (fd < 0 || !file_write_fd(fd, kept.data, kept.len))
        log_debug("cannot rewrite %s: %m", path);
}

static void vet_hooks(struct vetting *vetting, const char *git) {
    static const char why[] = "a sandboxed command wrote it, and git would run it outside";
    AUTO_FREE char *path = path_join(git, "hooks");
    struct stat info;
    if (lstat(path, &info) < 0 || S_ISREG(info.st_mode))
        return;
    DIR *hooks = S_ISDIR(info.st_mode) ? opendir(path) : NULL;
    if (hooks == NULL) {
        reject(vetting, path, why);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(hooks));) {
        /* No hook has a dot in its name, and each sample or file set aside does. */
        if (strchr(entry->d_name, '.'))
            continue;
        AUTO_FREE char *hook = path_join(path, entry->d_name);
        reject(vetting, hook, why);
    }
    closedir(hooks);
}

bool vet_repository(const char *path, struct strv *referred, struct strv *notices) {
    struct vetting vetting = { referred, notices, true };
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode)) {
        vet_pointer(&vetting, path, "commondir");
        vet_config(&vetting, path, "config");
        vet_config(&vetting, path, "config.worktree");
        vet_hooks(&vetting, path);
    } else if (streq(path_name(path), ".git")) {
        AUTO_FREE char *top = path_parent(path);
        vet_pointer(&vetting, top, ".git");
    }
    return vetting.harmless;
}
