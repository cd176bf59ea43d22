#include <atf-c.h>

#include "lib/buf.h"
#include "policy/glob.h"

ATF_TC_WITHOUT_HEAD(patterns_match_name_by_name);
ATF_TC_BODY(patterns_match_name_by_name, tc) {
    static const struct {
        const char *pattern, *path;
        bool matches, covers, reaches_below;
    } rows[] = {
        { "/a/b", "/a/b", true, true, true },
        { "/a/b", "/a/b/c", false, true, true },
        { "/a/b", "/a", false, false, true },
        { "/a/b", "/", false, false, true },
        { "/a/b", "/a/bc", false, false, false },
        { "/", "/a", false, true, true },
        { "/a/*", "/a/.b", true, true, true },
        { "/a/*.c", "/a/b/c.c", false, false, false },
        { "/a/?[!x][a-c]", "/a/xyb", true, true, true },
        { "/a/[^x]", "/a/x", false, false, false },
        { "/a/**", "/a", true, true, true },
        { "/a/**", "/a/b/c", true, true, true },
        { "/a/**/z", "/a/z", true, true, true },
        { "/a/**/z", "/a/z/b/z", true, true, true },
        { "/a/**/z", "/a/z/b", false, true, true },
        { "/a/**/z", "/a/b", false, false, true },
        { "/a/**/z", "/b/z", false, false, false },
        { "/**/b/c/**/e", "/b/b/c/d/e", true, true, true },
        { "/caf?", "/café", true, true, true },
        { "/caf??", "/café", false, false, false },
        { "/日?.[cé]", "/日本.é", true, true, true },
        { "/日?", "/本日", false, false, false },
        { "/[à-ü]*", "/ñ", true, true, true },
        { "/[à-ü]*", "/ÿ", false, false, false },
        { "/[!é]", "/è", true, true, true },
        { "/a?", "/a\xff", true, true, true },
        { "/a\\*", "/a*", true, true, true },
        { "/a\\*", "/ab", false, false, false },
    };
    for (size_t i = 0; i < NITEMS(rows); i++) {
        const char *pattern = rows[i].pattern, *path = rows[i].path;
        ATF_CHECK_MSG(glob_matches(pattern, path) == rows[i].matches &&
                glob_covers(pattern, path) == rows[i].covers &&
                glob_reaches_below(pattern, path) == rows[i].reaches_below,
            "%s and %s", pattern, path);
    }
}

ATF_TC_WITHOUT_HEAD(many_stars_do_not_explode);
ATF_TC_BODY(many_stars_do_not_explode, tc) {
    AUTO_BUF struct buf deep = { 0 }, path = { 0 }, wide = { 0 }, name = { 0 };
    for (int i = 0; i < 100; i++) {
        buf_puts(&deep, "/**/a");
        buf_puts(&path, "/a/a");
        buf_puts(&wide, i ? "*a" : "/");
        buf_puts(&name, i ? "aa" : "/");
    }
    ATF_CHECK(glob_covers(deep.data, path.data) && glob_covers(wide.data, name.data));
    buf_puts(&deep, "/b");
    buf_puts(&wide, "*b");
    ATF_CHECK(!glob_covers(deep.data, path.data) && !glob_covers(wide.data, name.data));
}

ATF_TC_WITHOUT_HEAD(malformed_patterns_are_named);
ATF_TC_BODY(malformed_patterns_are_named, tc) {
    for (const char *const *bad = WORDS("", "[a", "[]", "[a/b]", "a\\", "*.{a,b}", "!a"); *bad;
         bad++)
        ATF_CHECK_MSG(glob_fault(*bad), "%s", *bad);
    for (const char *const *good = WORDS("a", "**/[!a-c]?", "\\[a", "{a}", "a!", "~/a b"); *good;
         good++)
        ATF_CHECK_MSG(!glob_fault(*good), "%s", *good);
}

ATF_TC_WITHOUT_HEAD(paths_are_made_absolute_and_normal);
ATF_TC_BODY(paths_are_made_absolute_and_normal, tc) {
    static const char *const rows[][2] = { { "a/./b//c/", "/w/a/b/c" }, { "../../..", "/" },
        { "~", "/h" }, { "~/a/../b", "/h/b" }, { "~a", "/w/~a" }, { "//a", "/a" }, { "", "/w" } };
    for (size_t i = 0; i < NITEMS(rows); i++) {
        AUTO_FREE char *path = path_normal(rows[i][0], "/w", "/h");
        ATF_CHECK_STREQ(rows[i][1], path);
    }
    AUTO_FREE char *pattern = glob_anchor("*.c", "/[w]*", "/h");
    ATF_CHECK(glob_matches(pattern, "/[w]*/a.c") && !glob_matches(pattern, "/wx/a.c"));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, patterns_match_name_by_name);
    ATF_TP_ADD_TC(tp, many_stars_do_not_explode);
    ATF_TP_ADD_TC(tp, malformed_patterns_are_named);
    ATF_TP_ADD_TC(tp, paths_are_made_absolute_and_normal);
    return atf_no_error();
}
