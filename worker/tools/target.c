/* Opening what a call names, once to prepare and again to commit. */
#include "worker/tools/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/param.h>
#include <unistd.h>

#include "worker/tools/blocked.h"
#include "worker/tools/path.h"

#define SNIFF_SIZE 8192

void target_fail(struct call *call, const struct target *target, bool write, int error) {
    bool blocked = blocked_report(call, target->path, write);
    call_fail(call, "Cannot %s %s: %s.", write ? "write" : "read", target->shown,
        blocked ? "the sandbox does not allow it" : strerror(error));
}

void target_fail_changed(struct call *call, const struct target *target) {
    call_fail(call, "%s changed while the call was waiting, so nothing was done. Read it again.",
        target->shown);
}

/* Opening a device or a FIFO can block or have effects, so the type is checked first. */
static int open_plain(struct call *call, const struct target *target, struct stat *info) {
    if (lstat(target->path, info) < 0)
        return -1;
    mode_t mode = info->st_mode;
    if (S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode) || S_ISBLK(mode))
        call_fail(call, "%s is a %s, not a regular file.", target->shown,
            S_ISFIFO(mode)       ? "FIFO"
                : S_ISSOCK(mode) ? "socket"
                                 : "device");
    int fd =
        file_open(AT_FDCWD, target->path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, RESOLVE_NO_SYMLINKS);
    if (fd >= 0 && (fstat(fd, info) < 0 || (info->st_mode & S_IFMT) != (mode & S_IFMT)))
        target_fail_changed(call, target);
    return fd;
}

void target_find(struct call *call, const char *named, struct target *target) {
    if (*named == '\0')
        call_fail(call, "The path is empty.");
    bool from_home = streq(named, "~") || has_prefix(named, "~/");
    AUTO_FREE char *expanded =
        from_home ? xasprintf("%s%s", call->cell->home, named + 1) : xstrdup(named);
    *target = (struct target){ .path = path_resolve(expanded, call->cell->workspace) };
    if (target->path == NULL)
        call_fail(call, "Cannot use the path %.200s: %m.", named);
    target->shown = path_relative(target->path, call->cell->workspace);
    /* A job that only reads can start before such files are masked. */
    if (call->cell->is_denied(target->path))
        target_fail(call, target, false, EACCES);
    target->fd = open_plain(call, target, &target->info);
    if (target->fd < 0 && errno != ENOENT)
        target_fail(call, target, false, errno);
}

void target_require(struct call *call, const char *named, struct target *target) {
    target_find(call, named, target);
    if (target->fd < 0)
        target_fail(call, target, false, ENOENT);
}

void target_load(struct call *call, struct target *target) {
    if (S_ISDIR(target->info.st_mode))
        call_fail(call, "%s is a directory: list_dir shows what is in it.", target->shown);
    bool large = target->info.st_size > EDIT_LIMIT;
    buf_truncate(&target->content, 0);
    buf_reserve(&target->content, large ? 0 : (size_t)target->info.st_size + 2 * SNIFF_SIZE);
    target->whole = file_read_fd(target->fd, large ? SNIFF_SIZE : EDIT_LIMIT, &target->content);
    if (!target->whole && errno != EFBIG)
        target_fail(call, target, false, errno);
    call->hash[0] = '\0';
    if (target->whole)
        hash_text(buf_text(&target->content), target->content.len, call->hash);
}

bool target_modified(const struct stat *before, const struct stat *after) {
    return before->st_ino != after->st_ino || before->st_size != after->st_size ||
        before->st_ctim.tv_sec != after->st_ctim.tv_sec ||
        before->st_ctim.tv_nsec != after->st_ctim.tv_nsec;
}

bool target_reopen(struct call *call, struct target *target) {
    struct stat before = target->info;
    /* Held until now, the old descriptor keeps the inode's number from being used again. */
    AUTO_CLOSE int old = target->fd;
    target->fd = open_plain(call, target, &target->info);
    if (target->fd < 0 || before.st_dev != target->info.st_dev ||
        before.st_ino != target->info.st_ino)
        target_fail_changed(call, target);
    return target_modified(&before, &target->info);
}

const char *target_unreadable(const struct target *target) {
    const char *data = buf_text(&target->content);
    if (has_prefix(data, "\xff\xfe") || has_prefix(data, "\xfe\xff"))
        return "UTF-16 text";
    return memchr(data, '\0', MIN(target->content.len, SNIFF_SIZE)) ? "a binary file" : NULL;
}
