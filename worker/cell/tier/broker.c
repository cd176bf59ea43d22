/* Receiving a stopped call, and seeing what its caller meant. */
#include "worker/cell/tier/broker.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/cell/trail.h"

#define PAGE 4096
#define RETRY_MICROSECONDS 5000
/* From Linux 6.6: the keeper runs on the caller's processor, which is idle meanwhile. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define NOTIF_SYNC_WAKE_UP 1UL

struct retry {
    struct request request;
    int (*step)(int, int);
    int first, second;
};

static struct event_base *loop;
static struct event *arrivals;
static int requests = -1;

const char *broker_path(int fd) {
    static char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    return path;
}

int broker_result(long result) {
    return result < 0 ? -errno : 0;
}

bool request_is_live(const struct request *request) {
    return ioctl(requests, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->id) == 0;
}

void request_answer(const struct request *request, int result) {
    struct seccomp_notif_resp answer = { request->id, MAX(result, 0), MIN(result, 0), 0 };
    if (result != REQUEST_ANSWERED)
        ioctl(requests, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

bool request_read(const struct request *request, uint64_t address, void *data, size_t size) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
    struct iovec here = { data, size }, there = { (void *)(uintptr_t)address, size };
    return process_vm_readv(request->thread, &here, 1, &there, 1, 0) == (ssize_t)size &&
        request_is_live(request);
}

int request_read_text(const struct request *request, uint64_t address, char *text, size_t size) {
    /* The page after the string's end need not exist. */
    for (size_t len = 0, piece; len < size; len += piece) {
        piece = MIN(size - len, PAGE - (address + len) % PAGE);
        if (!request_read(request, address + len, text + len, piece))
            return -errno;
        if (memchr(text + len, '\0', piece))
            return 0;
    }
    return -ENAMETOOLONG;
}

long request_fact(const struct request *request, const char *file, const char *label, int base) {
    char text[PAGE] = "\n";
    AUTO_FREE char *path = xasprintf("/proc/%d/%s", request->thread, file);
    AUTO_FREE char *start = xasprintf("\n%s", label);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *at = read(fd, text + 1, sizeof(text) - 2) > 0 ? strstr(text, start) : NULL;
    /* A command can give a GPU's buffer a name that holds further lines. */
    const char *chosen = strstr(text, "\nname:");
    return at && (!chosen || at < chosen) ? strtol(at + strlen(start), NULL, base) : -1;
}

/* A path that starts at one of the caller's descriptors must not start at one of the keeper's. */
static const char *skip_descriptor(const char *path, int *directory) {
    for (const char *const *prefix = WORDS("/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/");
         *prefix; prefix++) {
        char *rest = NULL;
        if (!has_prefix(path, *prefix))
            continue;
        long number = strtol(path + strlen(*prefix), &rest, 10);
        if (rest > path + strlen(*prefix) && (*rest == '/' || *rest == '\0')) {
            *directory = (int)number;
            return rest + strspn(rest, "/");
        }
    }
    return path;
}

int request_open(const struct request *request, int directory, const char *path, int flags) {
    path = skip_descriptor(path, &directory);
    AUTO_FREE char *start = directory == AT_FDCWD || path[0] == '/'
        ? xasprintf("/proc/%d/%s", request->thread, path[0] == '/' ? "root" : "cwd")
        : xasprintf("/proc/%d/fd/%d", request->thread, directory);
    AUTO_CLOSE int base = open(start, O_PATH | O_CLOEXEC);
    if (base < 0 || !request_is_live(request))
        return errno == ENOENT ? -EBADF : -errno;
    int fd = path[0] ? file_open(base, path, O_PATH | flags, 0, RESOLVE_NO_MAGICLINKS)
                     : fcntl(base, F_DUPFD_CLOEXEC, 0);
    return fd < 0 ? -errno : fd;
}

int request_give(const struct request *request, int fd, int replaced, bool close_on_exec) {
    struct seccomp_notif_addfd gift = { request->id,
        replaced < 0 ? SECCOMP_ADDFD_FLAG_SEND : SECCOMP_ADDFD_FLAG_SETFD, (uint32_t)fd,
        (uint32_t)MAX(replaced, 0), close_on_exec ? O_CLOEXEC : 0 };
    if (fd < 0 || ioctl(requests, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0)
        return -errno;
    return replaced < 0 ? REQUEST_ANSWERED : 0;
}

static void on_retry(evutil_socket_t fd, short what, void *context) {
    struct retry *retry = context;
    int result =
        request_is_live(&retry->request) ? retry->step(retry->first, retry->second) : -ESRCH;
    if (result == -EAGAIN &&
        event_base_once(
            loop, -1, EV_TIMEOUT, on_retry, retry, &(struct timeval){ 0, RETRY_MICROSECONDS }) == 0)
        return;
    /* First, or a socket would outlive the caller's close(). */
    cleanup_fd(&retry->first);
    cleanup_fd(&retry->second);
    request_answer(&retry->request, result);
    free(retry);
}

int request_retry(const struct request *request, int (*step)(int, int), int first, int second) {
    struct retry *retry = xcalloc(1, sizeof(*retry));
    *retry = (struct retry){ *request, step, first, second };
    on_retry(-1, 0, retry);
    return REQUEST_ANSWERED;
}

static int dispatch(int call, const struct request *request) {
    for (const struct brokered *const *table =
             (const struct brokered *const[]){ metadata_calls, socket_calls, NULL };
         *table; table++)
        for (const struct brokered *row = *table; row->handle; row++)
            if (row->call == call)
                return row->handle(request);
    return -ENOSYS;
}

static void on_request(evutil_socket_t fd, short what, void *context) {
    struct seccomp_notif notice = { 0 };
    /* Receiving blocks, and the descriptor also stirs when the last process has gone. */
    struct pollfd ready = { requests, POLLIN };
    if (poll(&ready, 1, 0) > 0 && (ready.revents & POLLHUP))
        event_del(arrivals);
    if (!(ready.revents & POLLIN) || ioctl(requests, SECCOMP_IOCTL_NOTIF_RECV, &notice) < 0)
        return;
    struct request request = { .id = notice.id, .thread = (pid_t)notice.pid };
    memcpy(request.argument, notice.data.args, sizeof(request.argument));
    request_answer(&request, dispatch(notice.data.nr, &request));
}

void broker_start(struct event_base *base, int fd) {
    loop = base;
    requests = fd;
    ioctl(requests, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);
    arrivals = event_new(loop, requests, EV_READ | EV_PERSIST, on_request, NULL);
    if (arrivals == NULL || event_add(arrivals, NULL) < 0)
        fatal("cannot serve the sandbox's system calls");
}
