/* How kigi-ctl lays out the rows of a report. */
#include <atf-c.h>

#include "ui/ctl/print.h"
#include "ui/ctl/report.h"

static struct report report;

static void add(const char *section, const char *const *pairs) {
    AUTO_STRV struct strv row = { 0 };
    strv_add_all(&row, pairs);
    report_add(&report, section, &row);
}

static void check_text(size_t columns, const char *expected) {
    AUTO_BUF struct buf out = { 0 };
    print_start();
    report_as_text(&report, columns, &out);
    ATF_CHECK_STREQ(expected, buf_text(&out));
}

ATF_TC_WITHOUT_HEAD(columns_align_by_name_and_width);
ATF_TC_BODY(columns_align_by_name_and_width, tc) {
    add("", WORDS("enabled", "true", "tier", "full"));
    add("allow_rules", WORDS("rule", "日本語", "mode", "x", "source", "user"));
    add("empty", WORDS(NULL));
    add("allow_rules", WORDS("source", "project", "rule", "ls"));
    check_text(0,
        "enabled  true\n"
        "tier     full\n"
        "\n"
        "Allow rules\n"
        "  日本語  x  user\n"
        "  ls         project\n");
}

ATF_TC_WITHOUT_HEAD(the_last_column_wraps);
ATF_TC_BODY(the_last_column_wraps, tc) {
    add("flags", WORDS("name", "-p", "help", "one two three four five six seven eight"));
    check_text(30,
        "Flags\n"
        "  -p  one two three four five\n"
        "      six seven eight\n");
}

ATF_TC_WITHOUT_HEAD(a_value_cannot_forge_a_row);
ATF_TC_BODY(a_value_cannot_forge_a_row, tc) {
    add("hooks", WORDS("command", "true\n  forged\033[1A"));
    check_text(0, "Hooks\n  true\\n  forged\\x1b[1A\n");
}

ATF_TC_WITHOUT_HEAD(json_merges_facts_and_lists_sections);
ATF_TC_BODY(json_merges_facts_and_lists_sections, tc) {
    add("", WORDS("enabled", "true", "host", "a"));
    add("rules", WORDS("rule", "ls", "active", "false"));
    add("", WORDS("host", "b"));
    add("hooks", WORDS(NULL));
    AUTO_BUF struct buf out = { 0 };
    report_as_json(&report, &out);
    ATF_CHECK_STREQ("{\"enabled\":true,\"host\":[\"a\",\"b\"],"
                    "\"rules\":[{\"rule\":\"ls\",\"active\":false}],\"hooks\":[]}\n",
        buf_text(&out));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, columns_align_by_name_and_width);
    ATF_TP_ADD_TC(tp, the_last_column_wraps);
    ATF_TP_ADD_TC(tp, a_value_cannot_forge_a_row);
    ATF_TP_ADD_TC(tp, json_merges_facts_and_lists_sections);
    return atf_no_error();
}
