/*
 * Part of the build: prints the cell's fixed seccomp programs as C, so that no launch has to
 * compile them. worker/cell/restrict.h declares them.
 */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/util.h"

/* Calls from Linux 5.1 on have one number everywhere. Newer ones than these are unvetted. */
#define LAST_KNOWN_CALL 462
#define CALL_FCHMODAT2 452
/* The first that can kill a process. Stated, so that the building machine's kernel has no say. */
#define API_LEVEL 3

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

/* Enough to read files, allocate, log, and send frames. */
static const int reading_calls[] = { SCMP_SYS(openat), SCMP_SYS(newfstatat), SCMP_SYS(fstat),
    SCMP_SYS(getdents64), SCMP_SYS(access), SCMP_SYS(faccessat), SCMP_SYS(read), SCMP_SYS(lseek),
    SCMP_SYS(close), SCMP_SYS(brk), SCMP_SYS(mmap), SCMP_SYS(mremap), SCMP_SYS(munmap),
    SCMP_SYS(madvise), SCMP_SYS(futex), SCMP_SYS(clock_gettime), SCMP_SYS(write), SCMP_SYS(sendmsg),
    SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(restart_syscall), SCMP_SYS(rt_sigreturn),
    SCMP_SYS(mprotect), SCMP_SYS(getpid), SCMP_SYS(sigaltstack), SCMP_SYS(exit_group) };

static void check(int result) {
    if (result < 0)
        errx(1, "cannot compile a seccomp filter: %s", strerror(-result));
}

#define REFUSE(filter, error, call, ...) \
    check(seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(error), SCMP_SYS(call), \
        NITEMS(((struct scmp_arg_cmp[]){ __VA_ARGS__ })), (struct scmp_arg_cmp[]){ __VA_ARGS__ }))

static void add_all(scmp_filter_ctx filter, uint32_t action, const int *calls, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (calls[i] >= 0)
            check(seccomp_rule_add(filter, action, calls[i], 0));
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

static scmp_filter_ctx new_filter(uint32_t otherwise) {
    scmp_filter_ctx filter = seccomp_init(otherwise);
    check(filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
                 : -ENOMEM);
    /* The kernel runs a new filter once for every call number, which a tree makes quick. */
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
    return filter;
}

static scmp_filter_ctx filter_for_tools(bool inspect_only) {
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ALLOW);
    add_all(filter, SCMP_ACT_ERRNO(ENOSYS), absent_calls, NITEMS(absent_calls));
    /* In a user namespace of its own, a tool could leave the mounts that pin the guards. */
    REFUSE(filter, EPERM, unshare, SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
    REFUSE(filter, EPERM, clone, SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER));
    /* The kernel reads only the low half of a request. */
    REFUSE(filter, EPERM, ioctl, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCSTI));
    REFUSE(filter, EPERM, ioctl, SCMP_A1(SCMP_CMP_MASKED_EQ, UINT32_MAX, TIOCLINUX));
    REFUSE(filter, EAFNOSUPPORT, socketpair, SCMP_A0(SCMP_CMP_NE, AF_UNIX));
    if (inspect_only) {
        add_all(filter, SCMP_ACT_ERRNO(EPERM), changing_calls, NITEMS(changing_calls));
        /* One half of a datagram pair can send to any socket. SOCK_RAW makes one too. */
        REFUSE(filter, EPERM, socketpair, SCMP_A1(SCMP_CMP_MASKED_EQ, SOCK_DGRAM, SOCK_DGRAM));
    } else {
        refuse_other_families(filter);
    }
    return filter;
}

static scmp_filter_ctx filter_for_reading(void) {
    scmp_filter_ctx filter = new_filter(SCMP_ACT_ERRNO(EPERM));
    add_all(filter, SCMP_ACT_ALLOW, reading_calls, NITEMS(reading_calls));
    return filter;
}

static void print_instruction(const struct sock_filter *one) {
    printf("    { %#x, %u, %u, %#x },\n", one->code, one->jt, one->jf, one->k);
}

static void print_filter(const char *name, scmp_filter_ctx filter) {
    /* libseccomp cannot refuse what it cannot name, so this goes before its program. */
    static const struct sock_filter ceiling[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_KNOWN_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    int fd = memfd_create("filter", 0);
    check(fd < 0 ? -errno : seccomp_export_bpf(filter, fd));
    if (lseek(fd, 0, SEEK_SET) < 0)
        err(1, "lseek");
    size_t count = 0;
    printf("static const struct sock_filter %s[] = {\n", name);
    for (; count < NITEMS(ceiling); count++)
        print_instruction(&ceiling[count]);
    for (struct sock_filter one; read(fd, &one, sizeof(one)) == sizeof(one); count++)
        print_instruction(&one);
    printf("};\nconst struct sock_fprog filter_%s = { %zu, (struct sock_filter *)%s };\n", name,
        count, name);
    close(fd);
    seccomp_release(filter);
}

int main(void) {
    check(seccomp_api_set(API_LEVEL));
    puts("#include \"worker/cell/restrict.h\"");
    print_filter("working", filter_for_tools(false));
    print_filter("inspecting", filter_for_tools(true));
    print_filter("reading", filter_for_reading());
    return fclose(stdout) != 0;
}
