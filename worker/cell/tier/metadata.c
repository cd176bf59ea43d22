/* Modes, owners, times and attributes: changed through a handle, once that is found writable. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "worker/cell/plan.h"
#include "worker/cell/restrict.h"
#include "worker/cell/tier/broker.h"

/* How a call's first arguments name its file. The rest follow them. */
enum naming { BY_PATH, BY_LINK, BY_DESCRIPTOR, BY_DIRECTORY };

typedef int change(const struct request *request, const char *file, const uint64_t *rest);

bool broker_may_change(int fd) {
    AUTO_FREE char *path = path_read_link(broker_path(fd));
    enum place_kind kind = path && path[0] == '/' ? plan_find(path)->kind : PLACE_EMPTY;
    return kind == PLACE_WRITE || kind == PLACE_CACHE || kind == PLACE_TEMP;
}

static int open_named(const struct request *request, enum naming naming, uint64_t flags) {
    char path[PATH_MAX] = "";
    bool at = naming == BY_DIRECTORY;
    int directory = at || naming == BY_DESCRIPTOR ? (int)request->argument[0] : AT_FDCWD;
    if (naming == BY_DESCRIPTOR || (at && request->argument[1] == 0))
        return directory < 0 ? -EBADF : request_open(request, directory, "", 0);
    int fault = request_read_text(request, request->argument[at], path, sizeof(path));
    if (fault == 0 && path[0] == '\0' && !(flags & AT_EMPTY_PATH))
        fault = -ENOENT;
    bool link = naming == BY_LINK || (flags & AT_SYMLINK_NOFOLLOW);
    return fault ? fault : request_open(request, directory, path, link ? O_NOFOLLOW : 0);
}

static int vet(const struct request *request, enum naming naming, uint64_t flags, change *apply) {
    AUTO_CLOSE int fd = open_named(request, naming, flags);
    if (fd < 0)
        return fd;
    if (!broker_may_change(fd))
        return -EPERM;
    return apply(request, broker_path(fd), request->argument + 1 + (naming == BY_DIRECTORY));
}

static int set_mode(const struct request *request, const char *file, const uint64_t *rest) {
    return broker_result(chmod(file, (mode_t)rest[0]));
}

static int set_owner(const struct request *request, const char *file, const uint64_t *rest) {
    return broker_result(chown(file, (uid_t)rest[0], (gid_t)rest[1]));
}

static int set_times(const struct request *request, const char *file, const uint64_t *rest) {
    struct timespec times[2];
    if (rest[0] && !request_read(request, rest[0], times, sizeof(times)))
        return -EFAULT;
    return broker_result(utimensat(AT_FDCWD, file, rest[0] ? times : NULL, 0));
}

static int set_attribute(const struct request *request, const char *file, const uint64_t *rest) {
    static char value[XATTR_SIZE_MAX];
    char name[XATTR_NAME_MAX + 1];
    if (rest[2] > sizeof(value))
        return -E2BIG;
    int fault = request_read_text(request, rest[0], name, sizeof(name));
    if (fault || !request_read(request, rest[1], value, rest[2]))
        return fault ? fault : -EFAULT;
    return broker_result(setxattr(file, name, value, rest[2], (int)rest[3]));
}

static int drop_attribute(const struct request *request, const char *file, const uint64_t *rest) {
    char name[XATTR_NAME_MAX + 1];
    int fault = request_read_text(request, rest[0], name, sizeof(name));
    return fault ? fault : broker_result(removexattr(file, name));
}

/* Landlock cannot tell a command's new terminal from the person's, but its master can. */
static int on_ioctl(const struct request *request) {
    char name[32];
    int flags = (int)request->argument[2];
    snprintf(name, sizeof(name), "fdinfo/%d", (int)request->argument[0]);
    long index = request_fact(request, name, "tty-index:", 10);
    if (index < 0)
        return -ENOTTY;
    AUTO_FREE char *path = xasprintf("/dev/pts/%ld", index);
    AUTO_CLOSE int fd = open(path, (flags & (O_ACCMODE | O_NONBLOCK)) | O_NOCTTY | O_CLOEXEC);
    /* Asked again, because a number is free for another terminal once its master is closed. */
    if (fd >= 0 && request_fact(request, name, "tty-index:", 10) != index)
        return -EIO;
    return request_give(request, fd, -1, flags & O_CLOEXEC);
}

#define HANDLER(name, naming, flags, apply) \
    static int on_##name(const struct request *request) { \
        return vet(request, naming, flags, apply); \
    }

HANDLER(fchmod, BY_DESCRIPTOR, 0, set_mode)
HANDLER(fchmodat, BY_DIRECTORY, 0, set_mode)
HANDLER(fchmodat2, BY_DIRECTORY, request->argument[3], set_mode)
HANDLER(fchown, BY_DESCRIPTOR, 0, set_owner)
HANDLER(fchownat, BY_DIRECTORY, request->argument[4], set_owner)
HANDLER(utimensat, BY_DIRECTORY, request->argument[3], set_times)
HANDLER(setxattr, BY_PATH, 0, set_attribute)
HANDLER(lsetxattr, BY_LINK, 0, set_attribute)
HANDLER(fsetxattr, BY_DESCRIPTOR, 0, set_attribute)
HANDLER(removexattr, BY_PATH, 0, drop_attribute)
HANDLER(lremovexattr, BY_LINK, 0, drop_attribute)
HANDLER(fremovexattr, BY_DESCRIPTOR, 0, drop_attribute)

/* Newer architectures lack these. */
#ifdef SYS_chmod
static int set_microseconds(const struct request *request, const char *file, const uint64_t *rest) {
    struct timeval times[2];
    if (rest[0] && !request_read(request, rest[0], times, sizeof(times)))
        return -EFAULT;
    return broker_result(utimes(file, rest[0] ? times : NULL));
}

static int set_seconds(const struct request *request, const char *file, const uint64_t *rest) {
    time_t times[2] = { 0 };
    if (rest[0] && !request_read(request, rest[0], times, sizeof(times)))
        return -EFAULT;
    return broker_result(
        utimes(file, rest[0] ? (struct timeval[]){ { times[0] }, { times[1] } } : NULL));
}

HANDLER(chmod, BY_PATH, 0, set_mode)
HANDLER(chown, BY_PATH, 0, set_owner)
HANDLER(lchown, BY_LINK, 0, set_owner)
HANDLER(utime, BY_PATH, 0, set_seconds)
HANDLER(utimes, BY_PATH, 0, set_microseconds)
HANDLER(futimesat, BY_DIRECTORY, 0, set_microseconds)
#endif

const struct brokered metadata_calls[] = {
    { SYS_fchmod, on_fchmod },
    { SYS_fchmodat, on_fchmodat },
    { CALL_FCHMODAT2, on_fchmodat2 },
    { SYS_fchown, on_fchown },
    { SYS_fchownat, on_fchownat },
    { SYS_utimensat, on_utimensat },
    { SYS_setxattr, on_setxattr },
    { SYS_lsetxattr, on_lsetxattr },
    { SYS_fsetxattr, on_fsetxattr },
    { SYS_removexattr, on_removexattr },
    { SYS_lremovexattr, on_lremovexattr },
    { SYS_fremovexattr, on_fremovexattr },
#ifdef SYS_chmod
    { SYS_chmod, on_chmod },
    { SYS_chown, on_chown },
    { SYS_lchown, on_lchown },
    { SYS_utime, on_utime },
    { SYS_utimes, on_utimes },
    { SYS_futimesat, on_futimesat },
#endif
    { SYS_ioctl, on_ioctl },
    { 0 },
};
