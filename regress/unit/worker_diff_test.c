/* The diff that a person approves must be the edit: patch(1) turns the old text into the new. */
#include <atf-c.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/file.h"
#include "worker/tools/diff.h"

static void check_applies(const struct buf *old, const struct buf *new) {
    AUTO_BUF struct buf diff = { 0 };
    AUTO_BUF struct buf patched = { 0 };
    diff_unified(&diff, "file", old, new);
    if (streq(buf_text(old), buf_text(new))) {
        ATF_REQUIRE_STREQ("--- file\n+++ file\n", diff.data);
        return;
    }
    atf_utils_create_file("file", "%s", buf_text(old));
    atf_utils_create_file("diff", "%s", diff.data);
    pid_t child = atf_utils_fork();
    if (child == 0)
        exit(execlp("patch", "patch", "--fuzz=0", "--force", "file", "diff", NULL));
    atf_utils_wait(child, 0, "patching file file\n", "");
    ATF_REQUIRE(file_read(AT_FDCWD, "file", 64 << 20, &patched));
    ATF_REQUIRE(streq(buf_text(new), buf_text(&patched)));
}

static unsigned below(unsigned limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % limit;
}

/* About one line in every odds is deleted, and as many are inserted. */
static void check_random(unsigned lines, unsigned odds, unsigned kinds) {
    AUTO_BUF struct buf old = { 0 };
    AUTO_BUF struct buf new = { 0 };
    for (unsigned i = 0; i < lines; i++) {
        unsigned line = below(kinds);
        buf_printf(&old, "%u\n", line);
        if (below(odds))
            buf_printf(&new, "%u\n", line);
        if (!below(odds))
            buf_printf(&new, "%u\n", below(kinds));
    }
    buf_puts(&old, below(4) ? "" : "unended");
    buf_puts(&new, below(4) ? "" : "unended");
    check_applies(&old, &new);
}

ATF_TC_WITHOUT_HEAD(random_edits_apply);
ATF_TC_BODY(random_edits_apply, tc) {
    for (int i = 0; i < 200; i++)
        check_random(below(60), 1 + below(20), 2 + below(9));
}

ATF_TC_WITHOUT_HEAD(more_edits_than_one_round_apply);
ATF_TC_BODY(more_edits_than_one_round_apply, tc) {
    check_random(20000, 4, 1000);
    check_random(5000, 1, 100000);
}

ATF_TC_WITHOUT_HEAD(small_edit_shows_three_lines_around_it);
ATF_TC_BODY(small_edit_shows_three_lines_around_it, tc) {
    AUTO_BUF struct buf old = { 0 };
    AUTO_BUF struct buf new = { 0 };
    AUTO_BUF struct buf diff = { 0 };
    buf_puts(&old, "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    buf_puts(&new, "1\n2\n3\n4\nfive\n6\n7\n8\n9\n");
    diff_unified(&diff, "f", &old, &new);
    ATF_CHECK_STREQ(
        "--- f\n+++ f\n@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n 7\n 8\n", diff.data);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, random_edits_apply);
    ATF_TP_ADD_TC(tp, more_edits_than_one_round_apply);
    ATF_TP_ADD_TC(tp, small_edit_shows_three_lines_around_it);
    return atf_no_error();
}
