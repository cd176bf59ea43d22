/* Git's configuration syntax: a setting that git would see must never be missed. */
#include <atf-c.h>

#include "worker/cell/gitfile.h"

static char *parse(const char *text, size_t len, bool *whole) {
    AUTO_STRV struct strv settings = { 0 };
    *whole = gitfile_parse_config((struct bytes){ text, len }, &settings);
    return strv_join(&settings, "|");
}

ATF_TC_WITHOUT_HEAD(settings_are_read_as_git_does);
ATF_TC_BODY(settings_are_read_as_git_does, tc) {
    static const char *const cases[][2] = {
        { "[Core] FSmonitor = a b ; note", "core.fsmonitor|a b" },
        { "\xef\xbb\xbf[a]\r\n\tflag\r\n", "a.flag|true" },
        { "[a \"B.\\\"c\"]k=v", "a.B.\"c.k|v" },
        { "[a.B]k=v", "a.b.k|v" },
        { "[a]k=\" x#\\t\"\\\n y", "a.k| x#\t y" },
        { "[a]k=v # not continued \\\n[b]k=w", "a.k|v|b.k|w" },
        { "# not continued \\\n[b][c]k=", "c.k|" },
    };
    for (size_t i = 0; i < NITEMS(cases); i++) {
        bool whole = false;
        AUTO_FREE char *got = parse(cases[i][0], strlen(cases[i][0]), &whole);
        ATF_CHECK_MSG(whole, "%s", cases[i][0]);
        ATF_CHECK_STREQ(cases[i][1], got);
    }
}

ATF_TC_WITHOUT_HEAD(anything_odd_is_a_fault);
ATF_TC_BODY(anything_odd_is_a_fault, tc) {
    bool whole = true;
    for (const char *const *text = WORDS("[a", "[]", "[a \"b]", "[a]k=\"v", "[a]k=\\q", "[a]1=v");
         *text; text++) {
        free(parse(*text, strlen(*text), &whole));
        ATF_CHECK_MSG(!whole, "%s", *text);
    }
    static const char hidden[] = "#\0\n[core]pager=x";
    free(parse(hidden, sizeof(hidden) - 1, &whole));
    ATF_CHECK(!whole);
}

ATF_TC_WITHOUT_HEAD(a_printed_value_cannot_become_a_setting);
ATF_TC_BODY(a_printed_value_cannot_become_a_setting, tc) {
    AUTO_BUF struct buf text = { 0 };
    bool whole = false;
    gitfile_print_setting(&text, "remote.x\"]y.url", "a\"\n[core]\npager=x\\");
    AUTO_FREE char *got = parse(text.data, text.len, &whole);
    ATF_CHECK(whole);
    ATF_CHECK_STREQ("remote.x\"]y.url|a\"\n[core]\npager=x\\", got);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, settings_are_read_as_git_does);
    ATF_TP_ADD_TC(tp, anything_odd_is_a_fault);
    ATF_TP_ADD_TC(tp, a_printed_value_cannot_become_a_setting);
    return atf_no_error();
}
