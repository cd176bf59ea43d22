/*
 * The new file has no name while it is written, so a kill leaves nothing behind. Linux cannot link
 * over an existing name, so a replacement has a staging name between two system calls. That name
 * is the same for every edit of one file: it keeps two editors apart, and a stale one is found.
 */
#include "worker/tools/store.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "worker/tools/path.h"

#define STALE_SECONDS 10

struct store {
    const struct target *target;
    int directory, fd;
    const char *name;
    char *staging;
    bool staged;
};

static int open_directory(const char *path, bool create) {
    int fd = file_open(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
    if (fd >= 0 || errno != ENOENT || !create)
        return fd;
    AUTO_FREE char *above = path_parent(path);
    AUTO_CLOSE int parent = open_directory(above, true);
    const char *name = strrchr(path, '/') + 1;
    if (parent < 0 || (mkdirat(parent, name, 0777) < 0 && errno != EEXIST))
        return -1;
    return file_open(parent, name, O_PATH | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
}

static void remove_stale(const struct store *store) {
    struct stat info;
    if (fstatat(store->directory, store->staging, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        time(NULL) - info.st_ctime > STALE_SECONDS)
        unlinkat(store->directory, store->staging, 0);
}

static bool create(struct store *store) {
    mode_t mode = store->target->fd < 0 ? 0666 : 0600;
    store->fd = openat(store->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    /* NFS and some FUSE file systems have no nameless files. */
    if (store->fd < 0 && errno == EOPNOTSUPP) {
        store->fd =
            openat(store->directory, store->staging, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        store->staged = store->fd >= 0;
    }
    return store->fd >= 0;
}

/* Access control lists are among the extended attributes. Not every one is the user's to set. */
static void copy_attributes(int from, int to) {
    static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    ssize_t len = flistxattr(from, names, sizeof(names));
    for (ssize_t at = 0; at < len; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = fgetxattr(from, names + at, value, sizeof(value));
        if (size >= 0)
            fsetxattr(to, names + at, value, (size_t)size, 0);
    }
}

static bool copy_metadata(const struct target *target, int to) {
    const struct stat *info = &target->info;
    mode_t mode = info->st_mode & ALLPERMS;
    if (fchown(to, (uid_t)-1, info->st_gid) < 0)
        mode &= ~(mode_t)S_ISGID;
    if (fchown(to, info->st_uid, (gid_t)-1) < 0)
        mode &= ~(mode_t)S_ISUID;
    copy_attributes(target->fd, to);
    return fchmod(to, mode) == 0;
}

static bool link_as(const struct store *store, const char *name) {
    AUTO_FREE char *self = xasprintf("/proc/self/fd/%d", store->fd);
    return linkat(AT_FDCWD, self, store->directory, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Fails with EEXIST if someone else got there first. */
static bool publish(struct store *store) {
    const struct target *target = store->target;
    struct stat now;
    bool exists = fstatat(store->directory, store->name, &now, AT_SYMLINK_NOFOLLOW) == 0;
    if (exists != (target->fd >= 0) || (exists && target_modified(&target->info, &now))) {
        errno = EEXIST;
        return false;
    }
    if (!store->staged && !exists)
        return link_as(store, store->name);
    store->staged = store->staged || link_as(store, store->staging);
    return store->staged &&
        renameat(store->directory, store->staging, store->directory, store->name) == 0;
}

static void check_unchanged(struct call *call, struct target *target) {
    AUTO_FREE char *approved = xstrdup(call->hash);
    target_reopen(call, target);
    target_load(call, target);
    if (!streq(approved, call->hash))
        target_fail_changed(call, target);
}

void store_file(struct call *call, struct target *target, const struct buf *content) {
    bool exists = target->fd >= 0;
    if (exists)
        check_unchanged(call, target);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    call->may_have_written = true;

    char hash[HASH_TEXT_SIZE];
    AUTO_FREE char *parent = path_parent(target->path);
    AUTO_CLOSE int directory = open_directory(parent, !exists);
    if (directory < 0 && errno == ELOOP)
        target_fail_changed(call, target);
    if (directory < 0)
        target_fail(call, target, true, errno);
    const char *name = strrchr(target->path, '/') + 1;
    AUTO_FREE char *staging = xasprintf(".kigi-edit-%.16s", hash_text(name, strlen(name), hash));
    struct store store = { target, directory, -1, name, staging };
    remove_stale(&store);
    bool stored = create(&store) && file_write_fd(store.fd, buf_text(content), content->len) &&
        (!exists || copy_metadata(target, store.fd)) && fsync(store.fd) == 0 && publish(&store);
    int error = errno;
    cleanup_fd(&store.fd);
    if (!stored && store.staged)
        unlinkat(directory, staging, 0);
    if (!stored && error == EEXIST)
        target_fail_changed(call, target);
    if (!stored)
        target_fail(call, target, true, error);
    hash_text(buf_text(content), content->len, call->hash);
}
