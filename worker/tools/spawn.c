/* posix_spawn() would do, if it could apply Landlock and limits. */
#include "worker/tools/spawn.h"

#include <sched.h>
#include <stdbool.h>
#include <unistd.h>

/* The caller sleeps until the exec, so its processor is free. Another would have to wake first. */
static bool stay_here(cpu_set_t *allowed) {
    cpu_set_t here = { 0 };
    CPU_SET(sched_getcpu(), &here);
    return sched_getaffinity(0, sizeof(*allowed), allowed) == 0 &&
        sched_setaffinity(0, sizeof(here), &here) == 0;
}

pid_t spawn_child(void (*become)(const void *context), const void *context) {
    cpu_set_t allowed;
    const bool pinned = stay_here(&allowed);
    /* NOLINTBEGIN(clang-analyzer-*fork): on Linux the parent sleeps, so the child may call on. */
    pid_t pid = vfork();
    if (pinned)
        sched_setaffinity(0, sizeof(allowed), &allowed);
    if (pid == 0) {
        become(context);
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-*fork) */
    return pid;
}
