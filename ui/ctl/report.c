/* The rows that the supervisor reports, as aligned text or as JSON. */
#include "ui/ctl/report.h"

#include "lib/json.h"
#include "lib/text.h"
#include "ui/ctl/print.h"

#define GAP 2
/* A longer cell pushes its own row aside, rather than the whole table. */
#define WIDEST_COLUMN 48
#define NARROWEST_WRAP 24

void report_add(struct report *report, const char *section, const struct strv *pairs) {
    size_t index = 0;
    while (index < report->section_count && !streq(report->sections[index].name, section))
        index++;
    if (index == report->section_count) {
        report->sections =
            xreallocarray(report->sections, ++report->section_count, sizeof(struct section));
        report->sections[index] = (struct section){ .name = xstrdup(section) };
    }
    if (pairs->len == 0)
        return;

    struct section *table = &report->sections[index];
    table->rows = xreallocarray(table->rows, table->row_count + 1, sizeof(struct strv));
    struct strv *row = &table->rows[table->row_count++];
    *row = (struct strv){ 0 };
    PAIRS_EACH (name, value, pairs) {
        strv_add_once(&table->columns, name);
        pairs_add(row, name, value);
    }
}

void report_free(struct report *report) {
    for (size_t i = 0; i < report->section_count; i++) {
        struct section *section = &report->sections[i];
        for (size_t row = 0; row < section->row_count; row++)
            strv_free(&section->rows[row]);
        free(section->rows);
        strv_free(&section->columns);
        free(section->name);
    }
    free(report->sections);
    *report = (struct report){ 0 };
}

/* The values of a name that repeats become an array. */
static void add_members(cJSON *object, const struct strv *pairs) {
    PAIRS_EACH (name, text, pairs) {
        cJSON *value = streq(text, "true") || streq(text, "false")
            ? cJSON_CreateBool(streq(text, "true"))
            : cJSON_CreateString(text);
        cJSON *earlier = json_get(object, name);
        if (earlier && !cJSON_IsArray(earlier)) {
            cJSON *first = cJSON_DetachItemViaPointer(object, earlier);
            earlier = cJSON_AddArrayToObject(object, name);
            cJSON_AddItemToArray(earlier, first);
        }
        if (earlier)
            cJSON_AddItemToArray(earlier, value);
        else
            cJSON_AddItemToObject(object, name, value);
    }
}

void report_as_json(const struct report *report, struct buf *out) {
    AUTO_JSON cJSON *top = cJSON_CreateObject();
    for (size_t i = 0; i < report->section_count; i++) {
        const struct section *section = &report->sections[i];
        cJSON *array = *section->name ? cJSON_AddArrayToObject(top, section->name) : NULL;
        for (size_t row = 0; row < section->row_count; row++) {
            cJSON *object = array ? cJSON_CreateObject() : top;
            add_members(object, &section->rows[row]);
            if (array)
                cJSON_AddItemToArray(array, object);
        }
    }
    json_print(out, top);
    buf_putc(out, '\n');
}

/* A cell stays on its line, so that foreign text cannot pass for another row. */
static char *cell_text(const struct strv *row, const char *column) {
    AUTO_BUF struct buf joined = { 0 };
    PAIRS_EACH (name, value, row) {
        if (!streq(name, column))
            continue;
        buf_puts(&joined, joined.len ? ", " : "");
        for (size_t len; *value; value += len + (value[len] != '\0')) {
            buf_add(&joined, value, len = strcspn(value, "\n\t"));
            if (value[len])
                buf_puts(&joined, value[len] == '\n' ? "\\n" : "\\t");
        }
    }
    struct buf cell = { 0 };
    text_add_visible(&cell, joined.data, joined.len);
    return buf_take(&cell);
}

static enum style style_of(const char *cell) {
    if (word_index(WORDS("ok", "allow", "allowed", "trusted"), cell) >= 0)
        return STYLE_GOOD;
    if (word_index(WORDS("failed", "missing", "deny", "denied", "untrusted"), cell) >= 0)
        return STYLE_BAD;
    return STYLE_PLAIN;
}

/* Adds text that begins at the column margin, and returns there at each break. */
static void add_wrapped(struct buf *out, const char *text, size_t margin, size_t columns) {
    size_t room = columns >= margin + NARROWEST_WRAP ? columns - margin : SIZE_MAX;
    if (print_width(text, strlen(text)) <= room) {
        print_add(out, style_of(text), text);
        return;
    }
    for (size_t used = 0; *text;) {
        size_t spaces = strspn(text, " ");
        size_t len = spaces + strcspn(text + spaces, " |");
        len += text[len] == '|';
        if (used > 0 && used + print_width(text, len) > room) {
            buf_printf(out, "\n%*s", (int)margin, "");
            text += spaces;
            len -= spaces;
            used = 0;
        }
        buf_add(out, text, len);
        used += print_width(text, len);
        text += len;
    }
}

static void add_row(
    struct buf *out, char *const *cells, const size_t *starts, size_t count, size_t columns) {
    while (count > 0 && *cells[count - 1] == '\0')
        count--;
    for (size_t i = 0, at = 0; i < count; i++) {
        size_t start = i > 0 && at + GAP > starts[i] ? at + GAP : starts[i];
        memset(buf_reserve(out, start - at), ' ', start - at);
        buf_commit(out, start - at);
        if (i + 1 < count)
            print_add(out, style_of(cells[i]), cells[i]);
        else
            add_wrapped(out, cells[i], start, columns);
        at = start + print_width(cells[i], strlen(cells[i]));
    }
    buf_putc(out, '\n');
}

/* cells holds whole rows of count cells each. */
static void add_grid(
    struct buf *out, const struct strv *cells, size_t count, size_t indent, size_t columns) {
    AUTO_FREE size_t *starts = xcalloc(count, sizeof(size_t));
    starts[0] = indent;
    for (size_t column = 1; column < count; column++) {
        size_t widest = 0;
        for (size_t i = column - 1; i < cells->len; i += count) {
            size_t width = print_width(cells->item[i], strlen(cells->item[i]));
            if (width > widest && width <= WIDEST_COLUMN)
                widest = width;
        }
        starts[column] = starts[column - 1] + widest + GAP;
    }
    for (size_t i = 0; i < cells->len; i += count)
        add_row(out, cells->item + i, starts, count, columns);
}

static void add_facts(struct buf *out, const struct section *section, size_t columns) {
    AUTO_STRV struct strv cells = { 0 };
    for (size_t row = 0; row < section->row_count; row++) {
        STRV_EACH (name, &section->columns) {
            if (pairs_get(&section->rows[row], name) == NULL)
                continue;
            strv_add(&cells, name);
            strv_adopt(&cells, cell_text(&section->rows[row], name));
        }
    }
    if (cells.len == 2) {
        AUTO_FREE char *line = strv_join(&cells, " ");
        print_add(out, STYLE_PLAIN, line);
        buf_putc(out, '\n');
    } else {
        add_grid(out, &cells, 2, 0, columns);
    }
}

static void add_table(struct buf *out, const struct section *section, size_t columns) {
    AUTO_STRV struct strv cells = { 0 };
    for (size_t row = 0; row < section->row_count; row++)
        STRV_EACH (name, &section->columns)
            strv_adopt(&cells, cell_text(&section->rows[row], name));

    AUTO_FREE char *heading = xstrdup(section->name);
    if (*heading >= 'a' && *heading <= 'z')
        *heading = (char)(*heading - 'a' + 'A');
    if (has_prefix(heading, "Mcp"))
        memmove(heading, (char[]){ 'M', 'C', 'P' }, 3);
    for (char *joint = heading; (joint = strchr(joint, '_'));)
        *joint = ' ';
    print_add(out, STYLE_HEADING, heading);
    buf_putc(out, '\n');
    add_grid(out, &cells, section->columns.len, GAP, columns);
}

void report_as_text(const struct report *report, size_t columns, struct buf *out) {
    for (size_t i = 0; i < report->section_count; i++) {
        const struct section *section = &report->sections[i];
        if (section->columns.len == 0)
            continue;
        if (out->len > 0)
            buf_putc(out, '\n');
        if (*section->name)
            add_table(out, section, columns);
        else
            add_facts(out, section, columns);
    }
}
