/* A table that fits a width: columns shrink and wrap, and at worst each row becomes a record. */
#pragma once

#include "ui/tui/text/sheet.h"

#define TABLE_COLUMNS 128

enum alignment { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT };

struct table {
    struct sheet cells; /* row by row, the heading first */
    int columns;
    enum alignment alignment[TABLE_COLUMNS];
};

void table_render(struct sheet *sheet, const struct table *table, int width);
