#include "ui/tui/text/sheet.h"

#include <sys/param.h>
#include <utf8proc.h>

#include "ui/tui/text/glyph.h"

int row_tab_width = 4;

static struct cell *extend(struct row *row, int count) {
    if (row->cell == NULL || row->len + count > row->capacity) {
        row->capacity = MAX(row->len + count, MAX(16, row->capacity * 2));
        row->cell = xreallocarray(row->cell, (size_t)row->capacity, sizeof(*row->cell));
    }
    row->len += count;
    return row->cell + row->len - count;
}

static void put(struct row *row, struct style style, uint32_t code, int width) {
    struct cell *cell = extend(row, width);
    cell[0] = (struct cell){ code, style, (uint8_t)width };
    if (width == 2)
        cell[1] = (struct cell){ ' ', style, 0 };
}

void row_add(struct row *row, struct style style, const char *text, size_t len) {
    for (size_t at = 0; at < len;) {
        struct glyph glyph = glyph_scan(text + at, len - at);
        /* Inverted, so that it cannot be mistaken for the same letters typed out. */
        struct style spelled = { INK_YELLOW, INVERSE };
        if (glyph.width > 0)
            put(row, style, glyph_code(text + at, &glyph), glyph.width);
        else if (glyph.first == '\t')
            row_repeat(row, style, " ", (row->len / row_tab_width + 1) * row_tab_width);
        else
            row_printf(row, spelled, glyph.first < 0x100 ? "\\x%02x" : "\\u%04x", glyph.first);
        at += glyph.len;
    }
}

void row_puts(struct row *row, struct style style, const char *text) {
    row_add(row, style, text, strlen(text));
}

void row_printf(struct row *row, struct style style, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    row_puts(row, style, text);
}

void row_repeat(struct row *row, struct style style, const char *character, int width) {
    uint32_t code = glyph_scan(character, strlen(character)).first;
    while (row->len < width)
        put(row, style, code, 1);
}

void row_pad(struct row *row, int width) {
    row_repeat(row, PLAIN, " ", width);
}

void row_copy(struct row *row, const struct row *other, int start, int end) {
    int count = MIN(end, other->len) - start;
    if (count > 0)
        memcpy(extend(row, count), other->cell + start, (size_t)count * sizeof(*row->cell));
}

void row_append(struct row *row, const struct row *other) {
    row_copy(row, other, 0, other->len);
    row->paper = other->paper;
    row->target = other->target;
    row->index = other->index;
}

void row_justify(struct row *row, const struct row *other, int width) {
    if (other->len == 0 || other->len + 2 > width)
        return;
    row_clip(row, width - other->len - 2);
    row_pad(row, width - other->len);
    row_copy(row, other, 0, other->len);
}

void row_cut(struct row *row, int width) {
    width = MAX(width, 0);
    if (row->len > width)
        row->len = width - (row->cell[width].width == 0);
}

void row_clip(struct row *row, int width) {
    if (row->len <= MAX(width, 0))
        return;
    row_cut(row, width - 1);
    if (width > 0)
        row_puts(row, row->cell[row->len].style, "…");
}

void row_paint(struct row *row, int start, int width) {
    if (row->paper == PAPER_BASE)
        return;
    row_pad(row, width);
    for (int i = start; i < row->len; i++)
        if (row->cell[i].style.paper == PAPER_BASE)
            row->cell[i].style.paper = row->paper;
    row->paper = PAPER_BASE;
}

void row_mark(struct row *row, int start, int end, unsigned attributes) {
    for (int i = MAX(start, 0); i < MIN(end, row->len); i++)
        row->cell[i].style.attributes ^= attributes;
}

static int32_t folded(const struct cell *cell) {
    return glyph_is_compound(cell->code) ? (int32_t)cell->code
                                         : utf8proc_tolower((int32_t)cell->code);
}

bool row_find(struct row *row, const char *needle, bool invert) {
    AUTO_ROW struct row wanted = { 0 };
    bool found = false;
    row_puts(&wanted, PLAIN, needle);
    for (int at = 0; wanted.len > 0 && at + wanted.len <= row->len; at++) {
        int same = 0;
        while (same < wanted.len && folded(&row->cell[at + same]) == folded(&wanted.cell[same]))
            same++;
        if (same < wanted.len)
            continue;
        found = true;
        row_mark(row, at, at + same, invert ? INVERSE : 0);
        at += same - 1;
    }
    return found;
}

void row_text(struct buf *out, const struct row *row, int start, int end) {
    end = MIN(end, row->len);
    while (end > start && row->cell[end - 1].code == ' ')
        end--;
    for (int i = start; i < end; i++)
        if (row->cell[i].width > 0)
            glyph_write(out, row->cell[i].code);
}

void row_free(struct row *row) {
    free(row->cell);
    *row = (struct row){ 0 };
}

struct row *sheet_add(struct sheet *sheet) {
    if (sheet->len == sheet->capacity) {
        sheet->capacity = MAX(4, sheet->capacity * 2);
        sheet->row = xreallocarray(sheet->row, (size_t)sheet->capacity, sizeof(*sheet->row));
    }
    sheet->row[sheet->len] = (struct row){ 0 };
    return &sheet->row[sheet->len++];
}

static bool is_space(const struct cell *cell) {
    return cell->code == ' ' && cell->width == 1;
}

/* Where the row that begins at start ends. Wide scripts may break between any two characters. */
static int find_break(const struct row *line, int start, int width, enum wrap wrap) {
    int end = start + width;
    if (end >= line->len)
        return line->len;
    end -= line->cell[end].width == 0;
    for (int at = end; wrap == WRAP_WORDS && at > start; at--)
        if (is_space(&line->cell[at]) || line->cell[at].width == 2)
            return at;
    return end;
}

void sheet_wrap(struct sheet *sheet, const struct row *line, int width, enum wrap wrap) {
    int start = 0;
    width = MAX(width, 2);
    do {
        struct row *row = sheet_add(sheet);
        int end = wrap == WRAP_CLIP ? line->len : find_break(line, start, width, wrap);
        row_copy(row, line, start, MIN(end, start + width + 1));
        row_clip(row, width);
        row->paper = line->paper;
        for (start = end; wrap == WRAP_WORDS && start < line->len && is_space(&line->cell[start]);)
            start++;
    } while (start < line->len);
}

void sheet_text(
    struct sheet *sheet, struct style style, struct bytes text, int width, enum wrap wrap) {
    AUTO_ROW struct row row = { 0 };
    for (struct bytes line; bytes_next_line(&text, &line); row.len = 0) {
        size_t enough = (size_t)MAX(width, 2) * 8;
        row_add(&row, style, line.data, wrap == WRAP_CLIP ? MIN(line.len, enough) : line.len);
        sheet_wrap(sheet, &row, width, wrap);
    }
}

void sheet_indent(
    struct sheet *sheet, int from, struct style style, const char *first, const char *rest) {
    for (int i = from; i < sheet->len; i++) {
        struct row indented = { 0 };
        row_puts(&indented, style, i == from ? first : rest);
        row_append(&indented, &sheet->row[i]);
        row_free(&sheet->row[i]);
        sheet->row[i] = indented;
    }
}

void sheet_paper(struct sheet *sheet, int from, enum paper paper) {
    for (int i = from; i < sheet->len; i++)
        sheet->row[i].paper = (uint8_t)paper;
}

void sheet_box(
    struct sheet *sheet, int from, int width, struct style border, const struct row *title) {
    sheet_indent(sheet, from, border, "│ ", "│ ");
    for (struct row *row = sheet->row + from; row < sheet->row + sheet->len; row++) {
        row_cut(row, width - 2);
        row_paint(row, 1, width - 1);
        row_pad(row, width - 1);
        row_puts(row, border, "│");
    }
    struct row top = { 0 };
    row_puts(&top, border, "╭─");
    if (title && title->len > 0) {
        row_puts(&top, border, " ");
        row_append(&top, title);
        row_clip(&top, width - 3);
        row_puts(&top, border, " ");
    }
    row_repeat(&top, border, "─", width - 1);
    row_puts(&top, border, "╮");
    sheet_add(sheet);
    memmove(
        sheet->row + from + 1, sheet->row + from, (size_t)(sheet->len - 1 - from) * sizeof(top));
    sheet->row[from] = top;

    struct row *bottom = sheet_add(sheet);
    row_puts(bottom, border, "╰");
    row_repeat(bottom, border, "─", width - 1);
    row_puts(bottom, border, "╯");
}

void sheet_copy(struct sheet *sheet, const struct sheet *other, int start, int end) {
    for (int i = MAX(start, 0); i < MIN(end, other->len); i++)
        row_append(sheet_add(sheet), &other->row[i]);
}

void sheet_truncate(struct sheet *sheet, int len) {
    while (sheet->len > MAX(len, 0))
        row_free(&sheet->row[--sheet->len]);
}

void sheet_free(struct sheet *sheet) {
    sheet_truncate(sheet, 0);
    free(sheet->row);
    *sheet = (struct sheet){ 0 };
}

struct bytes bytes_of(const char *text) {
    return (struct bytes){ text, strlen(text) };
}

struct bytes bytes_in(const struct buf *buf) {
    return (struct bytes){ buf_text(buf), buf->len };
}

bool bytes_next_line(struct bytes *rest, struct bytes *line) {
    if (rest->len == 0)
        return false;
    const char *newline = memchr(rest->data, '\n', rest->len);
    *line = (struct bytes){ rest->data, newline ? (size_t)(newline - rest->data) : rest->len };
    size_t used = line->len + (newline != NULL);
    *rest = (struct bytes){ rest->data + used, rest->len - used };
    return true;
}

size_t bytes_count_lines(struct bytes text) {
    size_t count = 0;
    for (struct bytes line; bytes_next_line(&text, &line);)
        count++;
    return count;
}
