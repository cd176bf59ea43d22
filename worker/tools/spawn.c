/* posix_spawn() would do, if it could apply Landlock and limits. */
#include "worker/tools/spawn.h"

#include <unistd.h>

pid_t spawn_child(void (*become)(const void *context), const void *context) {
    /* NOLINTBEGIN(clang-analyzer-*fork): on Linux the parent sleeps, so the child may call on. */
    pid_t pid = vfork();
    if (pid == 0) {
        become(context);
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-*fork) */
    return pid;
}
