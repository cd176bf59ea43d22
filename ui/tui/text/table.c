#include "ui/tui/text/table.h"

#include <sys/param.h>

#define NARROWEST 6

/* Returns false if the columns cannot be made to fit. */
static bool fit_columns(const struct table *table, int width, int *widths) {
    int room = width - 3 * table->columns - 1, total = 0;
    for (int i = 0; i < table->cells.len; i++)
        widths[i % table->columns] =
            MAX(widths[i % table->columns], MIN(MAX(table->cells.row[i].len, 1), width));
    for (int i = 0; i < table->columns; i++)
        total += widths[i];
    for (; total > room; total--) {
        int widest = 0;
        for (int i = 0; i < table->columns; i++)
            widest = widths[i] > widths[widest] ? i : widest;
        if (widths[widest]-- <= NARROWEST)
            return false;
    }
    return true;
}

static void add_rule(
    struct sheet *sheet, int columns, const int *widths, const char *const *joints) {
    struct row *row = sheet_add(sheet);
    for (int i = 0; i < columns; i++) {
        row_puts(row, FAINT, joints[i > 0]);
        row_repeat(row, FAINT, "─", row->len + widths[i] + 2);
    }
    row_puts(row, FAINT, joints[2]);
}

static void add_row(
    struct sheet *sheet, const struct table *table, const struct row *cells, const int *widths) {
    struct sheet wrapped[TABLE_COLUMNS] = { 0 };
    int height = 0;
    for (int i = 0; i < table->columns; i++) {
        sheet_wrap(&wrapped[i], &cells[i], widths[i], WRAP_WORDS);
        height = MAX(height, wrapped[i].len);
    }
    for (int line = 0; line < height; line++) {
        struct row *row = sheet_add(sheet);
        for (int i = 0; i < table->columns; i++) {
            row_puts(row, FAINT, "│ ");
            int end = row->len + widths[i] + 1;
            if (line < wrapped[i].len) {
                const struct row *text = &wrapped[i].row[line];
                row_pad(row, row->len + (widths[i] - text->len) * (int)table->alignment[i] / 2);
                row_append(row, text);
            }
            row_pad(row, end);
        }
        row_puts(row, FAINT, "│");
    }
    for (int i = 0; i < table->columns; i++)
        sheet_free(&wrapped[i]);
}

static void add_records(struct sheet *sheet, const struct table *table, int width) {
    bool only_heading = table->cells.len == table->columns;
    for (int i = only_heading ? 0 : table->columns; i < table->cells.len; i++) {
        AUTO_ROW struct row line = { 0 };
        if (i % table->columns == 0 && i > table->columns)
            sheet_add(sheet);
        row_append(&line, &table->cells.row[i % table->columns]);
        if (!only_heading) {
            row_clip(&line, width);
            row_puts(&line, MUTED, ": ");
            row_append(&line, &table->cells.row[i]);
        }
        sheet_wrap(sheet, &line, width, WRAP_WORDS);
    }
}

void table_render(struct sheet *sheet, const struct table *table, int width) {
    int widths[TABLE_COLUMNS] = { 0 }, columns = table->columns;
    if (columns == 0)
        return;
    if (!fit_columns(table, width, widths)) {
        add_records(sheet, table, width);
        return;
    }
    add_rule(sheet, columns, widths, WORDS("┌", "┬", "┐"));
    for (int i = 0; i + columns <= table->cells.len; i += columns) {
        if (i == columns)
            add_rule(sheet, columns, widths, WORDS("├", "┼", "┤"));
        add_row(sheet, table, &table->cells.row[i], widths);
    }
    add_rule(sheet, columns, widths, WORDS("└", "┴", "┘"));
}
