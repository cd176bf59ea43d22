/* Rewriting in place, cut off at every byte. */
#include <atf-c.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/file.h"
#include "worker/cell/work/rewrite.h"

static const char *const texts[] = { "[a]\nb = c\n", "[dd]\ne = fgh\n#i" };
static size_t allowance = SIZE_MAX;
static bool dies;

/* Stands in for the C library's. Once the allowance is used up, it fails once or is killed. */
ssize_t write(int fd, const void *buf, size_t n) {
    if (allowance == 0 && dies)
        raise(SIGKILL);
    if (allowance == 0) {
        allowance = SIZE_MAX;
        errno = ENOSPC;
        return -1;
    }
    n = MIN(n, allowance);
    allowance -= n;
    return syscall(SYS_write, fd, buf, n);
}

static bool holds(const char *text) {
    return atf_utils_compare_file("config", text);
}

static bool rewrite(const char *old, const char *new, size_t bytes) {
    atf_utils_create_file("config", "%s", old);
    AUTO_CLOSE int fd = open("config", O_RDWR), here = open(".", O_RDONLY);
    allowance = bytes;
    bool done = rewrite_file(
        fd, here, "record", (struct bytes){ old, strlen(old) }, (struct bytes){ new, strlen(new) });
    allowance = SIZE_MAX;
    return done;
}

static bool is_killed_in_rewrite(const char *old, const char *new, size_t bytes) {
    int status = 0;
    pid_t pid = fork();
    if ((dies = pid == 0))
        _exit(!rewrite(old, new, bytes));
    ATF_REQUIRE_EQ(pid, waitpid(pid, &status, 0));
    return WIFSIGNALED(status);
}

static bool mend(void) {
    AUTO_CLOSE int fd = open("config", O_RDWR);
    return rewrite_mend(fd, AT_FDCWD, "record");
}

ATF_TC_WITHOUT_HEAD(a_kill_at_any_byte_is_undone);
ATF_TC_BODY(a_kill_at_any_byte_is_undone, tc) {
    for (size_t i = 0; i < 2; i++) {
        const char *old = texts[i], *new = texts[!i];
        size_t mended = 0;
        for (size_t bytes = 0; is_killed_in_rewrite(old, new, bytes); bytes++) {
            bool whole = holds(old) || holds(new);
            ATF_CHECK_EQ(!whole, mend());
            ATF_CHECK(whole || holds(old));
            ATF_CHECK(!atf_utils_file_exists("record"));
            mended += !whole;
        }
        ATF_CHECK(mended > 0 && holds(new) && !atf_utils_file_exists("record"));
    }
}

ATF_TC_WITHOUT_HEAD(a_failure_at_any_byte_leaves_the_old_text);
ATF_TC_BODY(a_failure_at_any_byte_leaves_the_old_text, tc) {
    for (size_t i = 0; i < 2; i++) {
        for (size_t bytes = 0; !rewrite(texts[i], texts[!i], bytes); bytes++) {
            ATF_CHECK_EQ(ENOSPC, errno);
            ATF_CHECK(holds(texts[i]) && !atf_utils_file_exists("record"));
        }
        ATF_CHECK(holds(texts[!i]));
    }
}

ATF_TC_WITHOUT_HEAD(the_persons_own_repair_stays);
ATF_TC_BODY(the_persons_own_repair_stays, tc) {
    for (size_t bytes = 0; is_killed_in_rewrite(texts[0], texts[1], bytes); bytes++) {
        atf_utils_create_file("config", "[a]\nb = own\n");
        ATF_CHECK(!mend() && holds("[a]\nb = own\n"));
    }
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, a_kill_at_any_byte_is_undone);
    ATF_TP_ADD_TC(tp, a_failure_at_any_byte_leaves_the_old_text);
    ATF_TP_ADD_TC(tp, the_persons_own_repair_stays);
    return atf_no_error();
}
