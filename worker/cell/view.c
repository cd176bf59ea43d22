/*
 * The new root is mounted on top of the old one, which absolute paths keep meaning until
 * view_enter(). Nothing is ever unmounted, since that waits for the kernel's readers. Sources and
 * targets are opened without following links and mounted by descriptor, so that a tool in another
 * cell gains nothing by swapping a name meanwhile.
 */
#include "worker/cell/view.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/cell/plan.h"
#include "worker/cell/restrict.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/work/limit.h"

#define INERT (MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV)

/* By place: the mount of an empty one, or -1. They stay writable until the view is built. */
static int *empties;

static void write_setting(const char *path, const char *text) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0 || !file_write_fd(fd, text, strlen(text)))
        tier_refuse(path);
}

void view_unshare(void) {
    AUTO_FREE char *users = xasprintf("%1$u %1$u 1", geteuid());
    AUTO_FREE char *groups = xasprintf("%1$u %1$u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID) < 0)
        tier_refuse("unshare");
    /* The maps of a non-dumpable process belong to root. No tool can see this process. */
    prctl(PR_SET_DUMPABLE, 1);
    write_setting("/proc/self/setgroups", "deny");
    write_setting("/proc/self/uid_map", users);
    write_setting("/proc/self/gid_map", groups);
    /* A mount that the host makes later would arrive writable. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0)
        tier_refuse("mount");
}

static bool set_attributes(int tree, unsigned attributes, unsigned flags) {
    struct mount_attr change = { .attr_set = attributes };
    return mount_setattr(tree, "", AT_EMPTY_PATH | flags, &change, sizeof(change)) == 0;
}

int view_clone(int fd, unsigned attributes) {
    int tree =
        open_tree(fd, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    if (tree < 0 || attributes == 0 || set_attributes(tree, attributes, AT_RECURSIVE))
        return tree;
    cleanup_fd(&tree);
    return -1;
}

bool view_attach(int tree, int target) {
    return tree >= 0 && target >= 0 &&
        move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

static int new_mount(const char *type, const char *option, const char *value, unsigned attributes) {
    AUTO_CLOSE int context = fsopen(type, FSOPEN_CLOEXEC);
    if (context < 0 || fsconfig(context, FSCONFIG_SET_STRING, "source", type, 0) < 0 ||
        (option && fsconfig(context, FSCONFIG_SET_STRING, option, value, 0) < 0) ||
        fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        tier_refuse(type);
    int tree = fsmount(context, FSMOUNT_CLOEXEC, attributes);
    if (tree < 0)
        tier_refuse(type);
    return tree;
}

static int clone_path(const char *path, unsigned attributes) {
    AUTO_CLOSE int source = path_open(AT_FDCWD, path, O_PATH);
    return source < 0 ? -1 : view_clone(source, attributes);
}

static int new_tree(const struct place *place) {
    switch (place->kind) {
    case PLACE_READ:
        return clone_path(place->source ? place->source : place->path, INERT | MOUNT_ATTR_RDONLY);
    case PLACE_WRITE:
        return clone_path(place->path, INERT);
    case PLACE_DEVICE:
        /* Read-only stops chmod, and not input or output. */
        return clone_path(place->path, MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY);
    case PLACE_CACHE: {
        int tree = clone_path(place->source, INERT);
        if (tree < 0)
            mkdir(place->source, 0700);
        return tree < 0 ? clone_path(place->source, INERT) : tree;
    }
    case PLACE_PTS:
        return new_mount("devpts", "ptmxmode", "666", MOUNT_ATTR_NOSUID);
    case PLACE_PRIVATE:
    case PLACE_TEMP: {
        AUTO_FREE char *size = xasprintf("%lld", (long long)limit_space(place->kind));
        return new_mount("tmpfs", "size", size, INERT);
    }
    default:
        return new_mount("tmpfs", "mode", "755", INERT);
    }
}

static bool shows_host(const struct place *place) {
    return place->kind == PLACE_READ || place->kind == PLACE_WRITE || place->kind == PLACE_DEVICE;
}

/* Whether the keeper may create what a place stands on. It never does among the host's files. */
static bool may_create(const char *path) {
    return !shows_host(plan_find_above(path));
}

static bool create_node(int at, const char *name, bool directory) {
    return (directory ? mkdirat(at, name, 0755) : mknodat(at, name, S_IFREG | 0444, 0)) == 0;
}

static int open_target(int root, const char *path, bool directory);

static int open_parent(int root, const char *path) {
    AUTO_FREE char *parent = path_parent(path);
    return streq(parent, "/") ? dup(root) : open_target(root, parent, true);
}

static int open_target(int root, const char *path, bool directory) {
    int flags = O_PATH | (directory ? O_DIRECTORY : 0);
    int target = path_open(root, path + 1, flags);
    if (target >= 0 || !may_create(path))
        return target;
    bool in_the_way = errno != ENOENT;
    AUTO_CLOSE int parent = open_parent(root, path);
    const char *name = path_name(path);
    if (parent < 0)
        return -1;
    if (in_the_way)
        unlinkat(parent, name, 0);
    create_node(parent, name, directory);
    return path_open(parent, name, flags);
}

static bool create_with_parents(int at, const char *name, bool directory) {
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *parent = xstrndup(name, (size_t)(slash - name));
        create_node(at, parent, true);
    }
    return create_node(at, name, directory);
}

static bool mount_tree(int root, const struct place *place, int tree) {
    const char *path = place->path;
    struct stat info = { .st_mode = S_IFDIR };
    if (tree < 0 || (shows_host(place) && fstat(tree, &info) < 0))
        return false;
    /* Only the keeper has been in an empty place, so names there need no care. */
    const struct place *above = plan_find_above(path);
    int empty = empties ? empties[above - plan.places] : -1;
    const char *name = path + above->len + (above != plan.places);
    if (empty >= 0 && create_with_parents(empty, name, S_ISDIR(info.st_mode)))
        return move_mount(tree, "", empty, name, MOVE_MOUNT_F_EMPTY_PATH) == 0;
    AUTO_CLOSE int target = open_target(root, path, S_ISDIR(info.st_mode));
    return view_attach(tree, target);
}

static void create_entry(int root, const struct place *place) {
    AUTO_CLOSE int parent = may_create(place->path) ? open_parent(root, place->path) : -1;
    const char *name = path_name(place->path);
    if (place->kind == PLACE_LINK) {
        if (symlinkat(place->source, parent, name) < 0)
            log_debug("no link at %s: %m", place->path);
        return;
    }
    AUTO_CLOSE int fd = openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444);
    if (fd < 0 || !file_write_fd(fd, place->source, strlen(place->source)))
        log_debug("no file at %s: %m", place->path);
}

/* A place that only shows something more may be left out; one that hides or was asked for, not. */
static bool is_optional(const struct place *place) {
    return !place->granted && plan_find_above(place->path)->kind != PLACE_WRITE &&
        (shows_host(place) || place->kind == PLACE_CACHE);
}

/* Returns the mount, or -1 if the place has none. */
static int build_place(int root, const struct place *place, int temp) {
    if (place->kind == PLACE_LINK || place->kind == PLACE_TEXT) {
        create_entry(root, place);
        return -1;
    }
    if (place->kind == PLACE_PROC) {
        AUTO_CLOSE int target = open_target(root, place->path, true);
        return -1;
    }
    if ((place->kind == PLACE_READ || place->kind == PLACE_WRITE) &&
        plan_find_above(place->path)->kind == place->kind)
        return -1;
    if (place->kind == PLACE_TEMP && temp >= 0) {
        if (mount_tree(root, place, temp))
            return dup(temp);
        log_debug("the session's temporary files went with a cell that failed: %m");
    }
    int tree = new_tree(place);
    if (mount_tree(root, place, tree))
        return tree;
    if (!is_optional(place) && place->kind != PLACE_CACHE)
        fatal("cannot set up %s in the sandbox: %m", place->path);
    log_debug("left out %s: %m", place->path);
    cleanup_fd(&tree);
    return -1;
}

struct view view_build(int temp, int rules) {
    struct view view = { new_tree(plan.places), open("/", O_PATH | O_CLOEXEC), -1, -1 };
    if (!view_attach(view.root, view.host))
        tier_refuse("a new root");
    restrict_add_place(rules, plan.places, view.root);
    empties = xcalloc(plan.count, sizeof(int));
    empties[0] = plan.places[0].kind == PLACE_EMPTY ? dup(view.root) : -1;
    for (const struct place *place = plan.places + 1; place < plan.places + plan.count; place++) {
        int tree = build_place(view.root, place, temp);
        if (tree >= 0)
            restrict_add_place(rules, place, tree);
        if (place->kind == PLACE_TEMP)
            view.temp = view_clone(tree, 0);
        if (streq(place->path, PLAN_OWN_DIRECTORY))
            view.own = view_clone(tree, 0);
        empties[place - plan.places] = place->kind == PLACE_EMPTY ? tree : -1;
        if (place->kind != PLACE_EMPTY)
            cleanup_fd(&tree);
    }
    if (view.temp < 0 || view.own < 0)
        tier_refuse("open_tree");
    for (size_t i = 0; i < plan.count; i++)
        if (plan.places[i].kind == PLACE_EMPTY &&
            (!set_attributes(empties[i], MOUNT_ATTR_RDONLY, 0) || close(empties[i]) < 0))
            tier_refuse("mount_setattr");
    free(empties);
    empties = NULL;
    return view;
}

int view_new_proc(void) {
    /* Root owns the kernel's settings in there, and needs no capability to change some. */
    unsigned attributes = geteuid() == 0 ? MOUNT_ATTR_RDONLY : 0;
    return new_mount("proc", NULL, NULL, INERT | MOUNT_ATTR_NOEXEC | attributes);
}

void view_attach_proc(const struct view *view, int proc, int rules) {
    if (!mount_tree(view->root, plan_find("/proc"), proc))
        tier_refuse("/proc");
    restrict_add_place(rules, plan_find("/proc"), proc);
}

void view_enter(int root) {
    if (fchdir(root) < 0 || chroot(".") < 0)
        tier_refuse("chroot");
}
