/* What the landlock tier adds to the cell's filter, in place of network and IPC namespaces. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/cell/tier/broker.h"

#define FILTER_LIMIT 512
/* The kernel reads only the low half of an int. */
#define IS(argument, value) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)
#define HAS(argument, bits) SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, bits, bits)
#define RULE(action, call, ...) \
    check(seccomp_rule_add_array(filter, action, SCMP_SYS(call), \
        NITEMS(((struct scmp_arg_cmp[]){ __VA_ARGS__ })), (struct scmp_arg_cmp[]){ __VA_ARGS__ }))
#define REFUSE(error, ...) RULE(SCMP_ACT_ERRNO(error), __VA_ARGS__)

static const int absent_calls[] = { SCMP_SYS(shmget), SCMP_SYS(shmat), SCMP_SYS(shmctl),
    SCMP_SYS(semget), SCMP_SYS(semop), SCMP_SYS(semtimedop), SCMP_SYS(semctl), SCMP_SYS(msgget),
    SCMP_SYS(msgsnd), SCMP_SYS(msgrcv), SCMP_SYS(msgctl), SCMP_SYS(mq_open), SCMP_SYS(mq_unlink) };

/* Each changes a file that is open only for reading. */
static const unsigned changing_requests[] = { FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION,
    FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY };

static void check(int result) {
    if (result < 0)
        fatal("cannot install the sandbox's seccomp filter: %s", strerror(-result));
}

static void limit_sockets(scmp_filter_ctx filter) {
    /* A datagram goes wherever each send names, which no filter sees. SOCK_RAW has this bit. */
    REFUSE(EACCES, socket, IS(0, AF_UNIX), HAS(1, SOCK_DGRAM));
    REFUSE(EACCES, socketpair, HAS(1, SOCK_DGRAM));
    REFUSE(EAFNOSUPPORT, socket, IS(0, AF_INET6));
    REFUSE(EAFNOSUPPORT, socket, IS(0, AF_NETLINK), SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE));
    RULE(SCMP_ACT_NOTIFY, socket, IS(0, AF_INET));
    /* Fast Open connects from a send. */
    REFUSE(EOPNOTSUPP, sendto, HAS(3, MSG_FASTOPEN));
    REFUSE(EOPNOTSUPP, sendmsg, HAS(2, MSG_FASTOPEN));
    REFUSE(EOPNOTSUPP, sendmmsg, HAS(3, MSG_FASTOPEN));
    REFUSE(EPERM, setsockopt, IS(1, IPPROTO_TCP), IS(2, TCP_MD5SIG));
    REFUSE(EPERM, setsockopt, IS(1, IPPROTO_TCP), IS(2, TCP_MD5SIG_EXT));
    /* It would let a command share the port of a server outside. Doing nothing breaks least. */
    REFUSE(0, setsockopt, IS(1, SOL_SOCKET), IS(2, SO_REUSEPORT));
    /* It would make the keeper wait, if that is the last to close a command's socket. */
    REFUSE(0, setsockopt, IS(1, SOL_SOCKET), IS(2, SO_LINGER));
}

static void stop_calls(scmp_filter_ctx filter, const struct brokered *row) {
    /* Of these two, only some forms are stopped. */
    for (; row->handle; row++)
        if (row->call != SYS_socket && row->call != SYS_ioctl)
            check(seccomp_rule_add(filter, SCMP_ACT_NOTIFY, row->call, 0));
}

/* libseccomp does not know the flag that keeps a signal from repeating a call that was made. */
static int load(scmp_filter_ctx filter) {
    struct sock_filter code[FILTER_LIMIT];
    AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);
    check(fd < 0 ? -errno : seccomp_export_bpf(filter, fd));
    ssize_t len = pread(fd, code, sizeof(code), 0);
    check(len <= 0 || len == sizeof(code) ? -E2BIG : 0);
    struct sock_fprog program = { (unsigned short)((size_t)len / sizeof(*code)), code };
    long requests = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
    if (requests < 0 && errno == EBUSY)
        fatal("this host refuses user namespaces, and already intercepts system calls "
              "itself, as the sandbox would have to: allow them, or run with --sandbox off");
    check(broker_result(requests));
    return (int)requests;
}

int broker_filter(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    check(filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
                 : -ENOMEM);
    for (size_t i = 0; i < NITEMS(absent_calls); i++)
        check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), absent_calls[i], 0));
    for (size_t i = 0; i < NITEMS(changing_requests); i++)
        REFUSE(EOPNOTSUPP, ioctl, IS(1, changing_requests[i]));
    REFUSE(EPERM, prlimit64, SCMP_A0(SCMP_CMP_NE, 0), SCMP_A2(SCMP_CMP_NE, 0));
    /* Were the keeper to die, a command's own broker could let every call through. */
    REFUSE(EBUSY, seccomp, HAS(1, SECCOMP_FILTER_FLAG_NEW_LISTENER));
    limit_sockets(filter);
    RULE(SCMP_ACT_NOTIFY, ioctl, IS(1, TIOCGPTPEER));
    stop_calls(filter, metadata_calls);
    stop_calls(filter, socket_calls);
    int requests = load(filter);
    seccomp_release(filter);
    return requests;
}
