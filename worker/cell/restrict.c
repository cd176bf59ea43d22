/*
 * The view decides what can be read. Landlock repeats its limits on writing, which a read-only
 * mount does not put on sockets, pipes and devices. With one domain for the whole cell, a command
 * can reach the Unix sockets of an earlier one, and no others.
 */
#include "worker/cell/restrict.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/landlock.h"
#include "lib/log.h"
#include "worker/cell/plan.h"
#include "worker/cell/tier/fence.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/work/limit.h"

void restrict_calls_to(const struct sock_fprog *filter) {
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter) < 0)
        fatal("cannot install the sandbox's seccomp filter: %m");
}

void restrict_calls(void) {
    restrict_calls_to(plan.sandbox.inspect_only ? &filter_inspecting : &filter_working);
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

int restrict_new_rules(void) {
    return landlock_new(RESTRICT_CHANGES | LANDLOCK_UNIX_CONNECT, false);
}

void restrict_add_place(int rules, const struct place *place, int fd) {
    if (is_writable(place->kind, true))
        landlock_allow_fd(rules, fd, RESTRICT_CHANGES);
    else if (streq(place->path, PLAN_OWN_DIRECTORY))
        landlock_allow_fd(rules, fd, LANDLOCK_UNIX_CONNECT);
}

void restrict_files(int rules) {
    if (landlock_abi() == 1)
        fatal("this kernel's Landlock would stop files from moving between directories: use "
              "Linux 5.19 or later");
    landlock_enforce(rules);
    restrict_capabilities();
}

/* Not even root gets any back at exec: no_new_privs sees to that where this is refused. */
void restrict_inheritance(void) {
    static int capability;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    if (errno != EINVAL && errno != EPERM)
        fatal("cannot drop capabilities: %m");
}

void restrict_capabilities(void) {
    restrict_inheritance();
    struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
    if (syscall(SYS_capset, &header, none) < 0)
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
