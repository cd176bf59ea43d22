/*
 * The view decides what can be read. Landlock repeats its limits on writing, which a read-only
 * mount does not put on sockets, pipes and devices. With one domain for the whole cell, a command
 * can reach the Unix sockets of an earlier one, and no others.
 */
#include "worker/cell/restrict.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/landlock.h"
#include "lib/log.h"
#include "worker/cell/plan.h"
#include "worker/cell/tier/fence.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/work/limit.h"

#define FILTER_LIMIT 512
/* Calls from Linux 5.1 on have one number everywhere. Newer ones than these are unvetted. */
#define LAST_KNOWN_CALL 462

/* Side doors and attack surface. Mounting needs a capability, which no tool can regain. */
static const int absent_calls[] = { SCMP_SYS(io_uring_setup), SCMP_SYS(io_uring_enter),
    SCMP_SYS(io_uring_register), SCMP_SYS(clone3), SCMP_SYS(add_key), SCMP_SYS(request_key),
    SCMP_SYS(keyctl), SCMP_SYS(bpf), SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd),
    SCMP_SYS(open_by_handle_at), SCMP_SYS(syslog), SCMP_SYS(setns) };

/* What Landlock does not cover. A negative number is a call that this architecture lacks. */
static const int changing_calls[] = { SCMP_SYS(socket), SCMP_SYS(chmod), SCMP_SYS(fchmod),
    SCMP_SYS(fchmodat), CALL_FCHMODAT2, SCMP_SYS(chown), SCMP_SYS(fchown), SCMP_SYS(lchown),
    SCMP_SYS(fchownat), SCMP_SYS(utime), SCMP_SYS(utimes), SCMP_SYS(futimesat), SCMP_SYS(utimensat),
    SCMP_SYS(setxattr), SCMP_SYS(lsetxattr), SCMP_SYS(fsetxattr), SCMP_SYS(removexattr),
    SCMP_SYS(lremovexattr), SCMP_SYS(fremovexattr), SCMP_SYS(truncate) };

static void check(int result) {
    if (result < 0)
        fatal("cannot install the sandbox's seccomp filter: %s", strerror(-result));
}

#define REFUSE(filter, error, call, ...) \
    check(seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(error), SCMP_SYS(call), \
        NITEMS(((struct scmp_arg_cmp[]){ __VA_ARGS__ })), (struct scmp_arg_cmp[]){ __VA_ARGS__ }))

static void refuse_all(scmp_filter_ctx filter, int error, const int *calls, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (calls[i] >= 0)
            check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), calls[i], 0));
}

/* A network namespace confines Unix, IP and routing sockets, but not vsock, for one. */
static void refuse_other_families(scmp_filter_ctx filter) {
    REFUSE(filter, EAFNOSUPPORT, socket, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (unsigned family = AF_INET + 1; family < AF_NETLINK; family++)
        if (family != AF_INET6)
            REFUSE(filter, EAFNOSUPPORT, socket, SCMP_A0(SCMP_CMP_EQ, family));
    REFUSE(filter, EAFNOSUPPORT, socket, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
        SCMP_A2(SCMP_CMP_GT, NETLINK_SOCK_DIAG));
}

/* libseccomp cannot refuse what it cannot name, so three instructions go before its program. */
static void load_with_ceiling(scmp_filter_ctx filter) {
    struct sock_filter code[FILTER_LIMIT] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    const size_t start = 3, room = sizeof(code) - start * sizeof(*code);
    AUTO_CLOSE int fd = memfd_create("filter", MFD_CLOEXEC);
    check(fd < 0 ? -errno : seccomp_export_bpf(filter, fd));
    ssize_t len = pread(fd, code + start, room, 0);
    check(len <= 0 || (size_t)len == room ? -E2BIG : 0);
    struct sock_fprog program = { (unsigned short)(start + (size_t)len / sizeof(*code)), code };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
        check(-errno);
}

void restrict_calls(void) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    check(filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
                 : -ENOMEM);
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
    refuse_all(filter, ENOSYS, absent_calls, NITEMS(absent_calls));
    /* In a user namespace of its own, a tool could leave the mounts that pin the guards. */
    REFUSE(filter, EPERM, unshare, SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
    REFUSE(filter, EPERM, clone, SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
    /* The kernel reads only the low half of a request. */
    REFUSE(filter, EPERM, ioctl, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI));
    REFUSE(filter, EPERM, ioctl, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCLINUX));
    REFUSE(filter, EAFNOSUPPORT, socketpair, SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    if (plan.sandbox.inspect_only) {
        refuse_all(filter, EPERM, changing_calls, NITEMS(changing_calls));
        /* One half of a datagram pair can send to any socket. SOCK_RAW makes one too. */
        REFUSE(filter, EPERM, socketpair, SCMP_A1(SCMP_CMP_MASKED_EQ, SOCK_DGRAM, SOCK_DGRAM));
    } else {
        refuse_other_families(filter);
    }
    load_with_ceiling(filter);
    seccomp_release(filter);
}

static bool is_writable(enum place_kind kind, bool temp) {
    if (kind == PLACE_DEVICE || (kind == PLACE_TEMP && temp))
        return true;
    return !plan.sandbox.inspect_only &&
        (kind == PLACE_WRITE || kind == PLACE_CACHE || kind == PLACE_PRIVATE || kind == PLACE_PTS ||
            kind == PLACE_PROC);
}

int restrict_changes(uint64_t also_denied, bool temp) {
    int ruleset = landlock_new(RESTRICT_CHANGES | also_denied, false);
    for (const struct place *place = plan.places; place < plan.places + plan.count; place++) {
        if (!is_writable(place->kind, temp))
            continue;
        AUTO_CLOSE int fd = path_open(AT_FDCWD, place->path, O_PATH);
        if (fd >= 0)
            landlock_allow_fd(ruleset, fd, RESTRICT_CHANGES);
    }
    /* The keeper's socket for the SSH agent's relay. */
    landlock_allow(ruleset, PLAN_OWN_DIRECTORY, also_denied & LANDLOCK_UNIX_CONNECT);
    return ruleset;
}

void restrict_files(void) {
    if (landlock_abi() == 1)
        fatal("this kernel's Landlock would stop files from moving between directories: use "
              "Linux 5.19 or later");
    landlock_enforce(restrict_changes(LANDLOCK_UNIX_CONNECT, true));
    restrict_capabilities();
}

void restrict_capabilities(void) {
    /* Not even root gets any back at exec: no_new_privs sees to that where this is refused. */
    int capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if ((errno != EINVAL && errno != EPERM) || syscall(SYS_capset, &header, none) < 0)
        fatal("cannot drop capabilities: %m");
}

void restrict_command(void) {
    if (plan.sandbox.enabled && !tier_is_landlock())
        limit_command();
    if (plan.sandbox.enabled && plan.sandbox.inspect_only)
        landlock_enforce(restrict_changes(0, false));
    if (tier_is_landlock())
        fence_command();
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number <= SIGSYS; number++)
        signal(number, SIG_DFL);
    /* Closed by the exec, so that a failure before it can still be reported. */
    if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 ||
        close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC) < 0)
        fatal("cannot prepare a command: %m");
}
