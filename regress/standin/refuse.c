/*
 * usage: refuse [CALL[=ERRNO]]... -- COMMAND...
 * Runs a command as on a host whose filter refuses those system calls, by default with EPERM.
 */
#include <err.h>
#include <errno.h>
#include <seccomp.h>
#include <unistd.h>

#include "lib/util.h"

int main(int argc, char **argv) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    for (argv++; *argv && !streq(*argv, "--"); argv++) {
        const char *name = strsep(argv, "=");
        long error = *argv ? strtol(*argv, NULL, 10) : EPERM;
        if (seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), seccomp_syscall_resolve_name(name), 0) <
            0)
            errx(2, "cannot refuse %s", name);
    }
    if (!*argv || !argv[1] || seccomp_load(filter) < 0)
        errx(2, "usage: refuse [CALL[=ERRNO]]... -- COMMAND...");
    execvp(argv[1], argv + 1);
    err(127, "%s", argv[1]);
}
