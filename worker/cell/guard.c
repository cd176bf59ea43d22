/*
 * All of a cell's processes share one mount namespace, so a guard also binds those that already
 * run. Guards keep no state: each is checked by looking, because the kernel drops or moves a mount
 * when its file is replaced from outside.
 */
#include "worker/cell/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "policy/glob.h"
#include "worker/cell/plan.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/work/stage.h"

/* Mounting on a name fails in several ways if it is removed or replaced at that moment. */
#define ATTEMPTS 3

static int host = -1, own = -1;
static dev_t mask_device;
static char *fault;

static void note_fault(const char *path) {
    /* What has just vanished needs no guard. */
    if (fault == NULL && errno != ENOENT)
        fault = xasprintf("cannot guard %s: %m%s", path,
            errno == ENOSPC ? " (too many files match: name their directory instead)" : "");
}

char *guard_take_fault(void) {
    char *taken = fault;
    fault = NULL;
    return taken;
}

/*
 * The kernel refuses to rename or remove a name on which anything in the namespace is mounted.
 * Mounting on the host's tree, where tools never look, gets that refusal without a mount boundary
 * in the workspace, across which rename() and link() would fail.
 */
static bool try_pin(const char *path) {
    AUTO_CLOSE int fd = path_open(host, path + 1, O_PATH | O_NOFOLLOW);
    struct statx info;
    if (fd >= 0 && statx(fd, "", AT_EMPTY_PATH, 0, &info) == 0 &&
        (info.stx_attributes & STATX_ATTR_MOUNT_ROOT))
        return true;
    AUTO_CLOSE int tree = fd < 0 ? -1 : view_clone(fd, 0);
    return view_attach(tree, fd);
}

static void pin_name(const char *path) {
    for (int attempt = 1; !tier_is_landlock() && !try_pin(path); attempt++)
        if (attempt == ATTEMPTS) {
            note_fault(path);
            return;
        }
}

/* Pins a path without links, and the directories above it, wherever a tool could rename them. */
static void pin_way(const char *path) {
    if (streq(path, "/"))
        return;
    AUTO_FREE char *parent = path_parent(path);
    pin_way(parent);
    if (plan_writes(parent))
        pin_name(path);
}

static void pin_trail(const struct trail *trail) {
    AUTO_FREE char *end =
        trail->exists ? path_parent(trail->path) : xstrndup(trail->path, trail->found);
    STRV_EACH (hop, &trail->hops)
        pin_way(hop);
    pin_way(end);
}

void guard_pin_trail(const struct trail *trail) {
    AUTO_FREE char *end = xstrndup(trail->path, trail->found);
    STRV_EACH (hop, &trail->hops)
        pin_way(hop);
    pin_way(end);
}

void guard_pin(const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    guard_pin_trail(&trail);
}

int guard_open_beneath(const char *path, int flags) {
    return tier_is_landlock() ? -1 : path_open(host, path + 1, flags);
}

static bool is_guarded(enum guard_kind kind, int fd) {
    struct stat info;
    struct statvfs mount;
    if (kind == GUARD_MASK)
        return fstat(fd, &info) == 0 && info.st_dev == mask_device;
    return (fstatvfs(fd, &mount) == 0 && (mount.f_flag & ST_RDONLY)) ||
        (fstat(fd, &info) == 0 && stage_is_copy(info.st_dev));
}

/* A file's mask has its size and time, so that git need not open a tracked one to compare. */
static int new_mask(const struct stat *info) {
    static unsigned serial;
    AUTO_FREE char *path = xasprintf(PLAN_OWN_DIRECTORY "/mask-%u", serial++);
    if (S_ISDIR(info->st_mode)) {
        mkdirat(own, path_name(path), 0);
    } else {
        AUTO_CLOSE int fd = openat(own, path_name(path), O_WRONLY | O_CREAT | O_CLOEXEC, 0);
        if (fd < 0 || ftruncate(fd, info->st_size) < 0 ||
            futimens(fd, (struct timespec[]){ info->st_mtim, info->st_mtim }) < 0)
            return -1;
    }
    AUTO_CLOSE int mask = path_open(AT_FDCWD, path, O_PATH);
    return view_clone(mask, 0);
}

static bool needs_guard(enum guard_kind kind, const char *path) {
    const struct place *place = plan_find(path);
    /* An empty place may hold visible ones. */
    return plan_shows(path) || (kind == GUARD_MASK && place->kind == PLACE_EMPTY) ||
        (kind == GUARD_MASK && place->kind == PLACE_TEXT);
}

static enum guard_state hold(enum guard_kind kind, const char *path, int attempts) {
    AUTO_CLOSE int direct = path_open(AT_FDCWD, path, O_PATH);
    /* That tier has refused the rules that need a guard, and goes without the default ones. */
    if (tier_is_landlock())
        return direct < 0 ? GUARD_ABSENT : GUARD_HELD;
    if (direct >= 0 && is_guarded(kind, direct))
        return GUARD_HELD;
    if (direct < 0 && errno == ENOENT)
        return GUARD_ABSENT;

    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    pin_trail(&trail);
    AUTO_CLOSE int target = trail.exists ? path_open(AT_FDCWD, trail.path, O_PATH) : -1;
    if (target < 0)
        return GUARD_ABSENT;
    if (is_guarded(kind, target) || !needs_guard(kind, trail.path))
        return GUARD_HELD;
    AUTO_CLOSE int tree =
        kind == GUARD_MASK ? new_mask(&trail.info) : view_clone(target, MOUNT_ATTR_RDONLY);
    if (view_attach(tree, target))
        return GUARD_PLACED;
    if (attempts > 1)
        return hold(kind, path, attempts - 1);
    note_fault(trail.path);
    return GUARD_PLACED;
}

enum guard_state guard_hold(enum guard_kind kind, const char *path) {
    return hold(kind, path, ATTEMPTS);
}

static void hold_rules(enum guard_kind kind, const struct strv *rules) {
    STRV_EACH (rule, rules)
        if (!path_is_pattern(rule))
            guard_hold(kind, rule);
}

void guard_hold_plan(void) {
    STRV_EACH (path, &plan.held)
        pin_way(path);
    STRV_EACH (path, &plan.hidden)
        guard_hold(GUARD_MASK, path);
    STRV_EACH (path, &plan.sealed)
        guard_hold(GUARD_READ_ONLY, path);
    hold_rules(GUARD_MASK, &plan.deny);
    hold_rules(GUARD_READ_ONLY, &plan.protect);
    STRV_EACH (path, &plan.sandbox.read_only)
        if (plan_find_above(path)->kind == PLACE_WRITE && !plan_writes(path))
            guard_hold(GUARD_READ_ONLY, path);
}

void guard_publish(const char *name, const char *given) {
    AUTO_FREE char *text = tier_relocate(given);
    /* Nothing refers to a file before its first version is complete. */
    int first = openat(own, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    AUTO_CLOSE int fd =
        first >= 0 ? first : openat(own, "new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0 || !file_write_fd(fd, text, strlen(text)) ||
        (first < 0 && renameat(own, "new", own, name) < 0))
        log_debug("cannot write %s: %m", name);
}

void guard_start(const struct view *view) {
    struct stat info;
    host = view->host;
    own = view->own;
    if (fstat(own, &info) < 0)
        fatal("%s: %m", PLAN_OWN_DIRECTORY);
    mask_device = info.st_dev;
    for (const struct place *place = plan.places + 1; place < plan.places + plan.count; place++)
        if (plan_find_above(place->path)->kind == PLACE_WRITE || place->granted)
            pin_way(place->path);
    guard_hold_plan();
    if (fault)
        fatal("%s", fault);
}
