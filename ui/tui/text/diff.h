/* A unified diff as coloured rows with line numbers. */
#pragma once

#include "ui/tui/text/sheet.h"

struct diff_look {
    const char *path;      /* chooses the highlighting */
    const char *separator; /* between hunks */
    bool both_numbers;
    int limit; /* rows, or 0 for all */
};

/* Returns how many lines were left out for the limit. A hunk that begins "@@ @@" has no numbers. */
size_t diff_render(struct sheet *sheet, struct bytes diff, int width, const struct diff_look *look);
void diff_count(struct bytes diff, size_t *added, size_t *removed);
