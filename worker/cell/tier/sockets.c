/* socket(), bind() and connect() on a command's behalf. It reaches what its cell has bound. */
#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "lib/buf.h"
#include "lib/file.h"
#include "worker/cell/tier/broker.h"
#include "worker/cell/tier/loopback.h"

#define TYPE_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)
#define PATIENCE_MICROSECONDS 5000

/* One byte longer than any that is accepted, so that a path always ends. */
union address {
    struct sockaddr any;
    struct sockaddr_in inet;
    struct sockaddr_un local;
    char room[sizeof(struct sockaddr_storage) + 1];
};

/* A handle on the file of each Unix socket that was bound. It keeps the inode from being reused. */
static struct buf files;

static int on_socket(const struct request *request) {
    int type = (int)request->argument[1], protocol = (int)request->argument[2];
    if ((type & ~TYPE_FLAGS) != SOCK_STREAM)
        return -EAFNOSUPPORT;
    if (protocol != 0 && protocol != IPPROTO_TCP)
        return -EPROTONOSUPPORT;
    AUTO_CLOSE int fd = loopback_socket(type & SOCK_NONBLOCK);
    return request_give(request, fd, -1, type & SOCK_CLOEXEC);
}

/* Docker refuses pidfd_getfd(), so a new socket takes the old one's place, without its options. */
static int replace_socket(const struct request *request, int number) {
    char protocol[16] = "", name[32];
    AUTO_CLOSE int old = request_open(request, number, "", 0);
    if (old < 0)
        return old;
    getxattr(broker_path(old), "system.sockprotoname", protocol, sizeof(protocol) - 1);
    snprintf(name, sizeof(name), "fdinfo/%d", number);
    long flags = request_fact(request, name, "flags:", 8);
    int type = (flags & O_NONBLOCK ? SOCK_NONBLOCK : 0) | SOCK_CLOEXEC, fd = -1;
    errno = ENOTSOCK;
    if (streq(protocol, "TCP"))
        fd = loopback_socket(type);
    else if (has_prefix(protocol, "UNIX"))
        fd = socket(AF_UNIX, type | (protocol[4] ? SOCK_STREAM : SOCK_SEQPACKET), 0);
    else if (streq(protocol, "NETLINK"))
        fd = socket(AF_NETLINK, type | SOCK_RAW, NETLINK_ROUTE);
    if (fd >= 0)
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    int fault = request_give(request, fd, number, flags & O_CLOEXEC);
    if (fault)
        cleanup_fd(&fd);
    return fault ? fault : fd;
}

/* Reads the address, and returns the caller's socket if the two are of one family, or -errno. */
static int take_socket(const struct request *request, union address *address) {
    int number = (int)request->argument[0], family = 0;
    socklen_t size = (socklen_t)request->argument[2];
    if (size >= sizeof(address->room) || number < 0)
        return number < 0 ? -EBADF : -EINVAL;
    if (!request_read(request, request->argument[1], address, size))
        return -EFAULT;
    long leader = request_fact(request, "status", "Tgid:", 10);
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, leader, 0);
    if (!request_is_live(request))
        return -ESRCH;
    int fd = (int)syscall(SYS_pidfd_getfd, process, number, 0);
    if (fd < 0 && (fd = replace_socket(request, number)) < 0)
        return fd;
    bool known = getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){ sizeof(int) }) == 0;
    if (known && family == address->any.sa_family)
        return fd;
    close(fd);
    return known ? -EAFNOSUPPORT : -ENOTSOCK;
}

static void remember_file(int file) {
    int *all = (void *)files.data;
    struct stat info;
    for (size_t i = 0; i < files.len / sizeof(*all); i++)
        if (fstat(all[i], &info) < 0 || info.st_nlink == 0) {
            cleanup_fd(&all[i]);
            all[i] = file;
            return;
        }
    buf_add(&files, &file, sizeof(file));
}

static bool is_remembered(int file) {
    const int *all = (const void *)files.data;
    struct stat wanted, info;
    for (size_t i = 0; i < files.len / sizeof(*all) && fstat(file, &wanted) == 0; i++)
        if (fstat(all[i], &info) == 0 && info.st_dev == wanted.st_dev &&
            info.st_ino == wanted.st_ino)
            return true;
    return false;
}

/* The name is looked up after the bind, when a command could have moved an older socket there. */
static void remember_if_new(int directory, const char *path, struct timespec since) {
    struct statx info;
    AUTO_CLOSE int file = file_open(directory, path, O_PATH | O_NOFOLLOW, 0, 0);
    /* A command can set any other time, so without a birth time the socket stays unreachable. */
    if (statx(file, "", AT_EMPTY_PATH, STATX_BTIME, &info) < 0 || !(info.stx_mask & STATX_BTIME))
        return;
    struct statx_timestamp born = info.stx_btime;
    bool is_new = born.tv_sec > since.tv_sec ||
        (born.tv_sec == since.tv_sec && born.tv_nsec >= since.tv_nsec);
    if (is_new && broker_may_change(file))
        remember_file(dup(file));
}

/* The keeper's Landlock domain limits where. */
static int bind_file(const struct request *request, int fd, const struct sockaddr_un *address) {
    /* An abstract name is open to every user. */
    if (address->sun_path[0] == '\0')
        return -EACCES;
    AUTO_CLOSE int directory = request_open(request, AT_FDCWD, "", 0);
    if (directory < 0)
        return directory;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    mode_t usual = umask((mode_t)request_fact(request, "status", "Umask:", 8));
    int fault = broker_result(fchdir(directory) < 0 ? -1 : bind(fd, address, sizeof(*address)));
    umask(usual);
    if (chdir("/") == 0 && fault == 0)
        remember_if_new(directory, address->sun_path, now);
    return fault;
}

static int on_bind(const struct request *request) {
    union address address = { .room = "" };
    AUTO_CLOSE int fd = take_socket(request, &address);
    if (fd < 0)
        return fd;
    switch (address.any.sa_family) {
    case AF_INET:
        return loopback_bind(fd, address.inet);
    case AF_UNIX:
        return bind_file(request, fd, &address.local);
    case AF_NETLINK:
        return broker_result(bind(fd, &address.any, sizeof(struct sockaddr_nl)));
    default:
        return -EAFNOSUPPORT;
    }
}

static void on_alarm(int number) {
}

/*
 * The keeper must never wait for a command's server. The command shares the flag and can clear it
 * again, so a timer backs it up. That must not run while a call is answered, which it would spoil.
 * Returns the flags to put back.
 */
static int stop_blocking(int fd) {
    const struct timeval period = { 0, PATIENCE_MICROSECONDS };
    int flags = fcntl(fd, F_GETFL);
    fcntl(fd, F_SETFL, flags | O_NONBLOCK);
    sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
    return flags;
}

static void resume_blocking(int fd, int flags) {
    setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
    fcntl(fd, F_SETFL, flags);
}

static int connect_file(int fd, int file) {
    struct sockaddr_un address = { AF_UNIX };
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", broker_path(file));
    int flags = stop_blocking(fd);
    int result = broker_result(connect(fd, &address, sizeof(address)));
    resume_blocking(fd, flags);
    return result == -EINTR ? -EAGAIN : result;
}

static int await_handshake(int fd, int unused) {
    int error = EAGAIN;
    if (poll(&(struct pollfd){ fd, POLLOUT }, 1, 0) > 0)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
    return -error;
}

static int on_connect(const struct request *request) {
    union address address = { .room = "" };
    AUTO_CLOSE int fd = take_socket(request, &address);
    if (fd < 0)
        return fd;
    bool waits = !(fcntl(fd, F_GETFL) & O_NONBLOCK);
    if (address.any.sa_family == AF_INET) {
        int flags = stop_blocking(fd), result = loopback_connect(fd, address.inet);
        resume_blocking(fd, flags);
        return waits && result == -EINPROGRESS
            ? request_retry(request, await_handshake, dup(fd), -1)
            : result;
    }
    if (address.any.sa_family != AF_UNIX || address.local.sun_path[0] == '\0')
        return -ECONNREFUSED;
    AUTO_CLOSE int file = request_open(request, AT_FDCWD, address.local.sun_path, 0);
    if (file < 0 || !is_remembered(file))
        return file < 0 ? file : -ECONNREFUSED;
    int result = connect_file(fd, file);
    return waits && result == -EAGAIN ? request_retry(request, connect_file, dup(fd), dup(file))
                                      : result;
}

const struct brokered socket_calls[] = {
    { SYS_socket, on_socket },
    { SYS_bind, on_bind },
    { SYS_connect, on_connect },
    { 0 },
};
