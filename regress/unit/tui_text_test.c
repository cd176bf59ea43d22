#include <atf-c.h>

#include "lib/text.h"
#include "ui/tui/entry.h"
#include "ui/tui/text/diff.h"
#include "ui/tui/text/markdown.h"
#include "ui/tui/text/menu.h"
#include "ui/tui/text/syntax.h"

/* Valid until the next call. */
static const char *text_of(const struct sheet *sheet) {
    static struct buf text;
    buf_truncate(&text, 0);
    for (int i = 0; i < sheet->len; i++) {
        row_text(&text, &sheet->row[i], 0, sheet->row[i].len);
        buf_putc(&text, '\n');
    }
    return buf_text(&text);
}

/* The same on every run. */
static void add_random_pieces(struct buf *out, const char *const *pieces, size_t count, int many) {
    static uint32_t state = 1;
    while (many-- > 0)
        buf_puts(out, pieces[((state = state * 1664525 + 1013904223) >> 8) % count]);
}

ATF_TC_WITHOUT_HEAD(widths_follow_what_a_reader_sees);
ATF_TC_BODY(widths_follow_what_a_reader_sees, tc) {
    static const struct {
        const char *text;
        int width;
    } rows[] = { { "abc", 3 }, { "漢字", 4 }, { "한", 2 }, { "ｱ", 1 }, { "e\u0301", 1 }, { "😀", 2 },
        { "👍🏽", 2 }, { "👨\u200d👩\u200d👧", 2 }, { "🇯🇵🇫🇷", 4 }, { "❤\ufe0f", 2 },
        { "1\ufe0f\u20e3", 2 }, { "a\tb", 5 }, { "\xff", 1 } };
    for (size_t i = 0; i < NITEMS(rows); i++) {
        AUTO_ROW struct row row = { 0 };
        row_puts(&row, PLAIN, rows[i].text);
        ATF_CHECK_MSG(row.len == rows[i].width, "%s is %d wide", rows[i].text, row.len);
    }
}

ATF_TC_WITHOUT_HEAD(what_is_invisible_is_spelled_out);
ATF_TC_BODY(what_is_invisible_is_spelled_out, tc) {
    static const char *const rows[][2] = {
        { "\033[2J\a\r\177", "\\x1b[2J\\x07\\x0d\\x7f\n" },
        { "\xc2\x9b", "\\x9b\n" },
        { "a\xe2\x80\xaez\xe2\x80\xac", "a\\u202ez\\u202c\n" },
        { "r\u200dm\U000e0041\ufe01\u3164", "r\\u200dm\\ue0041\\ufe01\\u3164\n" },
        { "\u0301x", "\\u0301x\n" },
    };
    for (size_t i = 0; i < NITEMS(rows); i++) {
        AUTO_SHEET struct sheet sheet = { 0 };
        sheet_text(&sheet, PLAIN, bytes_of(rows[i][0]), 80, WRAP_WORDS);
        ATF_CHECK_STREQ(rows[i][1], text_of(&sheet));
    }
}

ATF_TC_WITHOUT_HEAD(markdown_is_laid_out);
ATF_TC_BODY(markdown_is_laid_out, tc) {
    static const char *const rows[][2] = {
        { "# Title\nsome *words* that need a second row",
            "Title\n\nsome words that need a\nsecond row\n" },
        { "漢字漢字漢字漢字漢字漢字漢字", "漢字漢字漢字漢字漢字漢字\n漢字\n" },
        { "- a\n  - b\n- [x] c\n\nend", "• a\n  ◦ b\n☑ c\n\nend\n" },
        { "9. an item that is long and wraps\n10. b",
            "9. an item that is long\n   and wraps\n10. b\n" },
        { "> a\n>\n> b", "▎ a\n▎\n▎ b\n" },
        { "```c\nif (x)\n\ty();\n```", "  if (x)\n      y();\n" },
        { "[a](http://b) <http://c>", "a (http://b) http://c\n" },
        { "<b>&lt;&#65;&nope;</b>", "<b><A&nope;</b>\n" },
        { "So:\n|a|b|\n|-|-:|\n|字|-|\n|-|12|",
            "So:\n\n┌────┬────┐\n│ a  │  b │\n├────┼────┤\n│ 字 │  - │\n│ -  │ 12 "
            "│\n└────┴────┘\n" },
        { "```\na|b\n-|-\n```", "  a|b\n  -|-\n" },
        { "|a|b|c|\n|-|-|-|\n|longest|longest|longest|", "a: longest\nb: longest\nc: longest\n" },
    };
    for (size_t i = 0; i < NITEMS(rows); i++) {
        AUTO_SHEET struct sheet sheet = { 0 };
        markdown_render(&sheet, bytes_of(rows[i][0]), 24, PLAIN);
        ATF_CHECK_STREQ(rows[i][1], text_of(&sheet));
    }
}

ATF_TC_WITHOUT_HEAD(any_markdown_is_printable_and_fits);
ATF_TC_BODY(any_markdown_is_printable_and_fits, tc) {
    static const char *const pieces[] = { "\n", "\n", "\n\n", "> ", "- ", "1. ", "  ", "```",
        "```diff\n", "```c\n", "|", "|-|-|\n", "*", "`", "[", "](", ")", "![", "&#27;", "&#x202e;",
        "&#xd800;", "\033[", "\xc2", "\x9b", "漢", "👍🏽", "\u0301", "word ", "\t", "\r", "# ",
        "@@ -1 +1 @@\n", "+", "\"", "\\", "> > > > > > > > > > > > " };
    for (int round = 0; round < 3000; round++) {
        AUTO_BUF struct buf source = { 0 }, visible = { 0 };
        AUTO_SHEET struct sheet sheet = { 0 };
        int width = 24 + round % 40;
        add_random_pieces(&source, pieces, NITEMS(pieces), 60);
        markdown_render(&sheet, bytes_in(&source), width, PLAIN);
        const char *text = text_of(&sheet);
        text_add_visible(&visible, text, strlen(text));
        ATF_REQUIRE_STREQ(text, buf_text(&visible));
        for (int i = 0; i < sheet.len; i++)
            ATF_REQUIRE_MSG(sheet.row[i].len <= width, "too wide for %d:\n%s", width, text);
    }
}

ATF_TC_WITHOUT_HEAD(a_streamed_answer_looks_like_a_whole_one);
ATF_TC_BODY(a_streamed_answer_looks_like_a_whole_one, tc) {
    const char *source =
        "# Plan\n\n1. one\n\n2. two\n\n   more\n\ntext\n\n```sh\na\n\nb\n```\n\n| a | b "
        "|\n|---|---|\n| 1 | 2 |\n\n> q\n\nend";
    struct entry *entry = xcalloc(1, sizeof(*entry));
    *entry = (struct entry){ ENTRY_ANSWER, STATE_RUNNING, .attached = true };
    for (const char *at = source; *at; at++) {
        AUTO_SHEET struct sheet whole = { 0 };
        buf_putc(&entry->text, *at);
        entry_touch(entry);
        entry_render(entry, FOLD_USUAL, &whole, 40);
        AUTO_FREE char *expected = xstrdup(text_of(&whole));
        ATF_REQUIRE_STREQ(expected, text_of(entry_rows(entry, 40)));
    }
    ATF_CHECK_STREQ("> q\n\nend", source + entry->settled_text);
    entry_free(entry);
}

ATF_TC_WITHOUT_HEAD(a_diff_is_numbered_and_hides_no_line);
ATF_TC_BODY(a_diff_is_numbered_and_hides_no_line, tc) {
    AUTO_SHEET struct sheet sheet = { 0 };
    const char *diff = "--- a/f\n+++ b/f\n@@ -9,2 +9,2 @@\n same\n--- old\n+++ new and rather "
                       "long\r\n@@ -40 +41 @@\n+x\n\\ No newline\n";
    diff_render(&sheet, bytes_of(diff), 20, &(struct diff_look){ "f", "…" });
    ATF_CHECK_STREQ(" 9   same\n10 - -- old\n10 + ++ new and rath\n     er long␍\n …\n41 + "
                    "x\n\\ No newline\n",
        text_of(&sheet));
    ATF_CHECK_EQ(PAPER_REMOVED, sheet.row[1].paper);
    ATF_CHECK_EQ(PAPER_ADDED, sheet.row[3].paper);
}

ATF_TC_WITHOUT_HEAD(code_is_highlighted_across_lines);
ATF_TC_BODY(code_is_highlighted_across_lines, tc) {
    static const char *const rows[][2] = { { "if (f(1)) /* a", "kk..c.n...----" },
        { "b */ \"\\\"if\" x", "----.ssssss.." } };
    static const char letters[INKS] = { '.',
        '-', [INK_ACCENT] = 'k', [INK_BLUE] = 'c', [INK_GREEN] = 's', [INK_YELLOW] = 'n' };
    struct syntax syntax = syntax_for("src/Main.C");
    for (size_t i = 0; i < NITEMS(rows); i++) {
        AUTO_ROW struct row row = { 0 };
        AUTO_BUF struct buf inks = { 0 };
        syntax_line(&syntax, &row, bytes_of(rows[i][0]));
        for (int column = 0; column < row.len; column++)
            buf_putc(&inks, letters[row.cell[column].style.ink]);
        ATF_CHECK_STREQ(rows[i][1], buf_text(&inks));
    }
}

ATF_TC_WITHOUT_HEAD(the_likeliest_file_comes_first);
ATF_TC_BODY(the_likeliest_file_comes_first, tc) {
    static const char *const rows[][2] = { { "main", "src/main.c" }, { "READ", "README.md" },
        { "s/par", "src/parser.c" }, { "tp", "test/test_parser.c" }, { "last", "many/the-last.c" },
        { "zzz", NULL } };
    static struct menu menu = { .prefers_short = true };
    for (const char *const *name = WORDS("docs/domain.md", "maintenance/notes.txt", "src/main.c",
             "src/thread.c", "README.md", "test/test_parser.c", "src/parser.c");
         *name; name++)
        menu_add(&menu, *name, NULL, NULL, NULL);
    for (int i = 0; i < 30000; i++)
        menu_add(&menu, "many/a-long-list-of-others.c", NULL, NULL, NULL);
    menu_add(&menu, "many/the-last.c", NULL, NULL, NULL);
    for (size_t i = 0; i < NITEMS(rows); i++) {
        menu_search(&menu, rows[i][0]);
        const char *best = menu_value(&menu);
        ATF_CHECK_MSG(best == rows[i][1] || streq(best, rows[i][1]), "%s finds %s", rows[i][0],
            best ? best : "nothing");
    }
    menu_free(&menu);
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, widths_follow_what_a_reader_sees);
    ATF_TP_ADD_TC(tp, what_is_invisible_is_spelled_out);
    ATF_TP_ADD_TC(tp, markdown_is_laid_out);
    ATF_TP_ADD_TC(tp, any_markdown_is_printable_and_fits);
    ATF_TP_ADD_TC(tp, a_streamed_answer_looks_like_a_whole_one);
    ATF_TP_ADD_TC(tp, a_diff_is_numbered_and_hides_no_line);
    ATF_TP_ADD_TC(tp, code_is_highlighted_across_lines);
    ATF_TP_ADD_TC(tp, the_likeliest_file_comes_first);
    return atf_no_error();
}
