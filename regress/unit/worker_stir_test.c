/* Which calls of a server the keeper hears of. With no listener, a reported call fails as absent.
 */
#include <atf-c.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/cell/work/stir.h"

#define IS_REPORTED(call) ((call) < 0 && errno == ENOSYS)
#define BCACHEFS_SUBVOLUME_CREATE _IO(0xbc, 16)

static bool reports_what_makes_names(void) {
    return IS_REPORTED(open("a", O_RDONLY | O_CREAT, 0600)) && IS_REPORTED(open("a", O_RDWR)) &&
        IS_REPORTED(open("a", O_WRONLY)) && IS_REPORTED(mkdir("a", 0700)) &&
        IS_REPORTED(mkfifo("a", 0600)) && IS_REPORTED(link("a", "b")) &&
        IS_REPORTED(symlink("a", "b")) && IS_REPORTED(rename("a", "b")) &&
        IS_REPORTED(syscall(SYS_renameat2, AT_FDCWD, "a", AT_FDCWD, "b", RENAME_EXCHANGE)) &&
        IS_REPORTED(ioctl(-1, BTRFS_IOC_SNAP_CREATE_V2, NULL)) &&
        IS_REPORTED(ioctl(-1, BCACHEFS_SUBVOLUME_CREATE, NULL));
}

static bool passes_the_rest(void) {
    return !IS_REPORTED(open("a", O_RDONLY)) && !IS_REPORTED(ioctl(-1, FIONREAD, NULL)) &&
        !IS_REPORTED(access("a", F_OK));
}

static void holds_under_filter(bool (*claim)(void)) {
    struct sock_filter code[2 + STIR_FILTER_LIMIT] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    };
    size_t len = 1 + stir_write_filter(code + 1);
    code[len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    struct sock_fprog program = { (unsigned short)len, code };
    pid_t child = atf_utils_fork();
    if (child == 0)
        _exit(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0 || !claim());
    atf_utils_wait(child, 0, "", "");
}

ATF_TC_WITHOUT_HEAD(only_calls_that_make_a_name_or_open_for_writing_are_reported);
ATF_TC_BODY(only_calls_that_make_a_name_or_open_for_writing_are_reported, tc) {
    holds_under_filter(reports_what_makes_names);
    holds_under_filter(passes_the_rest);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, only_calls_that_make_a_name_or_open_for_writing_are_reported);
    return atf_no_error();
}
