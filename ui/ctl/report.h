/* The rows that the supervisor reports, as aligned text or as JSON. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* Rows of the section "" are facts, one to a pair. Every other section is a table. */
struct section {
    char *name;
    struct strv columns;
    struct strv *rows;
    size_t row_count;
};

/* Zero is empty. */
struct report {
    struct section *sections;
    size_t section_count;
};

/* An empty row only declares its section, which JSON then shows even if it has no rows. */
void report_add(struct report *report, const char *section, const struct strv *pairs);
void report_as_json(const struct report *report, struct buf *out);
/* The last column is wrapped to fit in columns, unless that is 0. */
void report_as_text(const struct report *report, size_t columns, struct buf *out);
void report_free(struct report *report);
