#include "lib/includes.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>

static const char basic_calls[] =
    "read readv write writev recvmsg sendmsg recvfrom sendto shutdown close lseek fstat poll ppoll "
    "epoll_create1 epoll_ctl epoll_wait epoll_pwait pipe2 eventfd2 brk mmap mremap munmap mprotect "
    "madvise futex getrandom clock_gettime gettimeofday clock_nanosleep restart_syscall getpid "
    "gettid getuid geteuid getgid getegid rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack "
    "sched_yield exit exit_group";

static void check(int result) {
    fatal_if(result < 0, "cannot install the seccomp filter: %s", strerror(-result));
}

static void allow_calls(scmp_filter_ctx filter, const char *names) {
    AUTO_STRV struct strv calls = { 0 };
    strv_split(&calls, names, " ");
    STRV_EACH (name, &calls) {
        /* A negative number is a call that this architecture lacks. */
        int call = seccomp_syscall_resolve_name(name);
        if (call >= 0)
            check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0));
    }
}

#define ALLOW_WITH(filter, call, argument, ...) \
    allow_with(filter, SCMP_SYS(call), argument, (const int[]){ __VA_ARGS__, -1 })

static void allow_with(scmp_filter_ctx filter, int call, unsigned argument, const int *values) {
    for (; *values >= 0; values++)
        check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 1,
            SCMP_CMP(argument, SCMP_CMP_EQ, (scmp_datum_t)*values)));
}

static void allow_dialling(scmp_filter_ctx filter) {
    allow_calls(filter, "connect sendmmsg uname sysinfo rseq set_robust_list sched_getaffinity");
    ALLOW_WITH(filter, socket, 0, AF_INET, AF_INET6);
    /* Stream pairs only: a datagram socket could be pointed at a socket of the host. */
    check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socketpair), 1,
        SCMP_A1(SCMP_CMP_MASKED_EQ, 0xf, SOCK_STREAM)));
    check(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
        SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)));
    /* Its flags are out of a filter's sight, so make libc fall back to clone(). */
    check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0));
}

static void allow_paths(int ruleset, const char *const *paths, uint64_t rights) {
    for (; paths && *paths; paths++)
        landlock_allow(ruleset, *paths, rights);
}

/* Whole directories, because a grant on resolv.conf alone is lost when that file is replaced. */
static void allow_resolver(int ruleset, bool with_etc) {
    const char *etc = with_etc ? "/etc" : NULL;
    allow_paths(ruleset, WORDS("/lib", "/usr/lib", "/usr/lib64", etc), LANDLOCK_READ);
    AUTO_FREE char *resolv_conf = with_etc ? realpath("/etc/resolv.conf", NULL) : NULL;
    if (resolv_conf && !streq(dirname(resolv_conf), "/"))
        landlock_allow(ruleset, resolv_conf, LANDLOCK_READ);
}

void confine(const struct confinement *allowed) {
    int ruleset = landlock_new(LANDLOCK_ALL, true);
    allow_paths(ruleset, allowed->readable, LANDLOCK_READ);
    allow_paths(ruleset, allowed->writable, LANDLOCK_ALL);
    if (allowed->dials)
        allow_resolver(ruleset, !allowed->without_etc);
    landlock_enforce(ruleset);

    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    check(filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS)
                 : -ENOMEM);
    /* The kernel runs a new filter once for every call number, which a tree makes quick. */
    check(seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, 2));
    allow_calls(filter, basic_calls);
    allow_calls(filter, allowed->calls ? allowed->calls : "");
    ALLOW_WITH(filter, fcntl, 1, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC);
    ALLOW_WITH(filter, ioctl, 1, FIONREAD, FIONBIO, TCGETS);
    ALLOW_WITH(filter, tgkill, 0, getpid());
    if (allowed->readable || allowed->dials)
        allow_calls(filter, "openat newfstatat pread64 getdents64 access faccessat");
    if (allowed->dials)
        allow_dialling(filter);
    /* libcurl 7.88 connects even a socket that it knows to be connected: let that do nothing. */
    if (allowed->connected && !allowed->dials)
        check(seccomp_rule_add(filter, SCMP_ACT_ERRNO(0), SCMP_SYS(connect), 0));
    allow_calls(filter, allowed->accepts ? "accept4" : "");
    if (allowed->dials || allowed->accepts || allowed->connected)
        allow_calls(filter, "getsockname getpeername getsockopt setsockopt");
    if (allowed->terminal)
        ALLOW_WITH(filter, ioctl, 1, TCSETS, TCSETSW, TCSETSF, TCFLSH, TIOCGWINSZ);
    check(seccomp_load(filter));
    seccomp_release(filter);
}
