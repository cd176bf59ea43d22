#include "ui/tui/text/diff.h"

#include <stdio.h>
#include <sys/param.h>

#include "ui/tui/text/syntax.h"

struct position {
    long old, new; /* 0 if unknown */
    int digits;
    struct syntax syntax;
};

static bool starts(struct bytes line, const char *prefix) {
    return line.len >= strlen(prefix) && memcmp(line.data, prefix, strlen(prefix)) == 0;
}

/* Only the two lines that name the file are dropped, so no content can be hidden as a header. */
static struct bytes without_header(struct bytes diff) {
    struct bytes rest = diff, first, second;
    bool named = bytes_next_line(&rest, &first) && bytes_next_line(&rest, &second) &&
        starts(first, "--- ") && starts(second, "+++ ");
    return named ? rest : diff;
}

static long number_after(struct bytes line, char sign) {
    const char *at = memchr(line.data, sign, line.len);
    long number = at ? strtol(at + 1, NULL, 10) : 0;
    return MAX(0, MIN(number, 999999999));
}

static int widest_number(struct bytes diff) {
    long number = 0, most = 0;
    for (struct bytes line; bytes_next_line(&diff, &line); most = MAX(most, number))
        number = starts(line, "@@") ? MAX(number_after(line, '-'), number_after(line, '+'))
                                    : number + (number > 0);
    return most ? snprintf(NULL, 0, "%ld", most) : 0;
}

static void add_number(struct buf *gutter, const struct position *at, long number) {
    if (at->digits)
        buf_printf(gutter, "%*.0ld ", at->digits, number);
}

static void add_line(
    struct sheet *sheet, struct bytes line, int width, struct position *at, bool both) {
    char sign = *line.data;
    long old = sign != '+' && at->old ? at->old++ : 0,
         new = sign != '-' && at->new ? at->new ++ : 0;
    AUTO_BUF struct buf gutter = { 0 };
    if (both)
        add_number(&gutter, at, old);
    add_number(&gutter, at, both || new ? new : old);

    AUTO_ROW struct row code = { .paper = sign == '+' ? PAPER_ADDED
            : sign == '-'                             ? PAPER_REMOVED
                                                      : PAPER_BASE };
    bool crlf = line.len > 1 && line.data[line.len - 1] == '\r';
    syntax_line(&at->syntax, &code, (struct bytes){ line.data + 1, line.len - 1 - crlf });
    row_puts(&code, FAINT, crlf ? "␍" : "");

    int from = sheet->len;
    AUTO_FREE char *blank = xasprintf("%*s", (int)gutter.len, "");
    sheet_wrap(sheet, &code, width - (int)gutter.len - 2, WRAP_ANYWHERE);
    sheet_indent(sheet, from, STYLE(sign == '+' ? INK_GREEN : INK_RED, BOLD),
        (char[]){ sign, ' ', 0 }, "  ");
    sheet_indent(sheet, from, MUTED, buf_text(&gutter), blank);
}

size_t diff_render(
    struct sheet *sheet, struct bytes diff, int width, const struct diff_look *look) {
    diff = without_header(diff);
    struct position at = { .digits = widest_number(diff) };
    int from = sheet->len;
    for (struct bytes line;
         !(look->limit && sheet->len - from >= look->limit) && bytes_next_line(&diff, &line);) {
        if (starts(line, "@@ ")) {
            at = (struct position){ number_after(line, '-'), number_after(line, '+'), at.digits,
                syntax_for(look->path) };
            if (sheet->len > from && *look->separator)
                row_printf(
                    sheet_add(sheet), MUTED, "%*s%s", MAX(at.digits - 1, 0), "", look->separator);
        } else if (starts(line, "+") || starts(line, "-") || starts(line, " ")) {
            add_line(sheet, line, width, &at, look->both_numbers);
        } else {
            sheet_text(sheet, MUTED, line, width, WRAP_ANYWHERE);
        }
    }
    return bytes_count_lines(diff);
}

void diff_count(struct bytes diff, size_t *added, size_t *removed) {
    *added = *removed = 0;
    diff = without_header(diff);
    for (struct bytes line; bytes_next_line(&diff, &line);) {
        *added += starts(line, "+");
        *removed += starts(line, "-");
    }
}
