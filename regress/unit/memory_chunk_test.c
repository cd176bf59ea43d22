/* How Markdown is cut into passages. */
#include <atf-c.h>

#include "worker/memory/chunk.h"

static void check(const char *text, size_t limit, size_t overlap, const char *expected) {
    AUTO_BUF struct buf all = { 0 };
    for (struct chunker chunker = { text, limit, overlap }; chunk_next(&chunker);)
        buf_printf(
            &all, "%d[%.*s]", (int)chunker.line, (int)chunker.passage.len, chunker.passage.data);
    ATF_CHECK_STREQ(expected, buf_text(&all));
}

ATF_TC_WITHOUT_HEAD(a_heading_begins_a_passage_and_stays_with_its_body);
ATF_TC_BODY(a_heading_begins_a_passage_and_stays_with_its_body, tc) {
    check("\n\n", 100, 20, "");
    check("# T\n\n## A\na\n#b\n\n## C\nc", 100, 20, "1[# T\n\n## A\na\n#b\n\n]7[## C\nc]");
}

ATF_TC_WITHOUT_HEAD(a_long_section_is_cut_at_lines_that_overlap);
ATF_TC_BODY(a_long_section_is_cut_at_lines_that_overlap, tc) {
    check("aa\nbb\ncc\ndd\n", 9, 0, "1[aa\nbb\ncc\n]4[dd\n]");
    check("aa\nbb\ncc\ndd\n", 9, 3, "1[aa\nbb\ncc\n]3[cc\ndd\n]");
    check("aa\nbb\ncc\ndd\n", 9, 1000, "1[aa\nbb\ncc\n]3[cc\ndd\n]");
}

ATF_TC_WITHOUT_HEAD(a_long_line_is_cut_at_a_space_or_between_characters);
ATF_TC_BODY(a_long_line_is_cut_at_a_space_or_between_characters, tc) {
    check("one two three", 10, 0, "1[one two ]1[three]");
    check("ééééé", 7, 3, "1[ééé]1[éé]");
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, a_heading_begins_a_passage_and_stays_with_its_body);
    ATF_TP_ADD_TC(tp, a_long_section_is_cut_at_lines_that_overlap);
    ATF_TP_ADD_TC(tp, a_long_line_is_cut_at_a_space_or_between_characters);
    return atf_no_error();
}
