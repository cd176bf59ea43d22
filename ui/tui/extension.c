#include "ui/tui/extension.h"

#include <sys/param.h>

#include "ui/tui/agents.h"
#include "ui/tui/library.h"
#include "ui/tui/mcp.h"
#include "ui/tui/view/view.h"

#define MOST_ROWS 16
#define NAME_COLUMNS 28
#define LABEL_COLUMNS 15
#define PAGE 10

enum filter { ALL, ENABLED, DISABLED, FILTERS };

static const struct extension_tab *const tabs[] = { &hooks_tab, &plugins_tab, &skills_tab, &mcp_tab,
    &agents_tab, &personas_tab };

struct rows {
    struct strv *row;
    int len;
};

static struct list {
    struct rows known, arriving;
    bool reading, outdated; /* the second, if it began before the latest reason for one */
    int selected;           /* which counts the rows that show */
    char *unfolded;         /* the id of a row */
} lists[NITEMS(tabs)];

struct extensions {
    struct view view;
    size_t tab;
    enum filter filter;
    struct editor query;
    bool searching;
    int top, skipped; /* rows above the window, and lines of the unfolded one */
    char *hints;
};

static size_t index_of(const struct extension_tab *tab) {
    size_t index = 0;
    while (tabs[index] != tab)
        index++;
    return index;
}

static const char *id_of(const struct strv *row) {
    return pairs_text(row, pairs_get(row, "id") ? "id" : "name");
}

static bool is_on(const struct strv *row) {
    return word_index(WORDS("enabled", "ready"), pairs_text(row, "state")) >= 0;
}

static void clear(struct rows *rows) {
    while (rows->len > 0)
        strv_free(&rows->row[--rows->len]);
}

void extension_put(const struct extension_tab *tab, const struct strv *row) {
    struct list *list = &lists[index_of(tab)];
    struct rows *rows = list->reading ? &list->arriving : &list->known;
    int index = 0;
    while (index < rows->len && !streq(id_of(&rows->row[index]), id_of(row)))
        index++;
    if (index == rows->len) {
        rows->row = xreallocarray(rows->row, (size_t)++rows->len, sizeof(*rows->row));
        rows->row[index] = (struct strv){ 0 };
    }
    struct strv *place = &rows->row[index];
    strv_free(place);
    if (streq(pairs_get(row, "state"), "removed"))
        memmove(place, place + 1, (size_t)(--rows->len - index) * sizeof(*place));
    else
        strv_add_all(place, strv_items(row));
}

bool extension_begin_reading(const struct extension_tab *tab) {
    struct list *list = &lists[index_of(tab)];
    list->outdated = list->reading;
    list->reading = true;
    return !list->outdated;
}

void extension_end_reading(const struct extension_tab *tab) {
    struct list *list = &lists[index_of(tab)];
    if (list->reading && !list->outdated) {
        struct rows old = list->known;
        list->known = list->arriving;
        list->arriving = old;
    }
    clear(&list->arriving);
    list->reading = false;
    if (list->outdated)
        tab->load();
}

/* The rows that pass the search and the filter, for the caller to free. */
static const struct strv **shown_rows(const struct extensions *view, int *count) {
    const struct rows *list = &lists[view->tab].known;
    const struct strv **shown = xcalloc((size_t)list->len + 1, sizeof(const struct strv *));
    *count = 0;
    for (int i = 0; i < list->len; i++)
        if ((view->filter == ALL || is_on(&list->row[i]) == (view->filter == ENABLED)) &&
            strcasestr(pairs_text(&list->row[i], "name"), buf_text(&view->query.text)))
            shown[(*count)++] = &list->row[i];
    return shown;
}

static void draw_line(
    struct sheet *sheet, const struct strv *row, int index, bool chosen, int names, int width) {
    struct row *line = sheet_add(sheet);
    const char *summary = pairs_text(row, "summary");
    row_puts(line, STYLE(INK_ACCENT, BOLD), chosen ? "› " : "  ");
    row_puts(
        line, STYLE(is_on(row) ? INK_TEXT : INK_MUTED, chosen ? BOLD : 0), pairs_text(row, "name"));
    row_pad(line, MAX(line->len, names + 2) + 2);
    if (!streq(pairs_get(row, "state"), "enabled"))
        row_printf(
            line, STYLE(is_on(row) ? INK_GREEN : INK_YELLOW), "[%s] ", pairs_text(row, "state"));
    row_add(line, MUTED, summary, strcspn(summary, "\n"));
    row_clip(line, width);
    line->target = TARGET_CHOICE;
    line->index = index;
}

static void draw_details(struct sheet *sheet, const struct strv *row, int width) {
    const char *previous = NULL;
    PAIRS_EACH (name, value, row) {
        if (*value == '\0' || word_index(WORDS("id", "name", "state", "summary"), name) >= 0)
            continue;
        AUTO_FREE char *label = xasprintf("    %-*.*s ", LABEL_COLUMNS - 1, LABEL_COLUMNS - 1,
                           streq(name, previous) ? "" : name),
                       *margin = xasprintf("%*s", LABEL_COLUMNS + 4, "");
        int from = sheet->len;
        sheet_text(sheet, PLAIN, bytes_of(value), MAX(width - LABEL_COLUMNS - 4, 8), WRAP_WORDS);
        sheet_indent(sheet, from, MUTED, label, margin);
        previous = name;
    }
}

static void draw_title(const struct extensions *view, struct row *title) {
    for (size_t i = 0; i < NITEMS(tabs); i++) {
        row_puts(title, FAINT, i ? " · " : "");
        row_puts(title, i == view->tab ? STYLE(INK_TEXT, BOLD | UNDERLINE) : MUTED, tabs[i]->title);
    }
    row_puts(
        title, STYLE(INK_YELLOW), WORDS("", "  enabled only", "  disabled only")[view->filter]);
}

static void draw_rows(struct extensions *view, struct sheet *sheet, int width, int height) {
    struct list *list = &lists[view->tab];
    AUTO_SHEET struct sheet details = { 0 };
    int count = 0, names = 0;
    AUTO_FREE const struct strv **shown = shown_rows(view, &count);
    int selected = MIN(list->selected, count - 1);
    if (count == 0) {
        const char *none = list->reading ? "Reading…" : tabs[view->tab]->empty;
        sheet_text(sheet, MUTED, bytes_of(list->known.len ? "No match" : none), width, WRAP_WORDS);
        return;
    }
    for (int i = 0; i < count; i++)
        names = MAX(names, MIN((int)strlen(pairs_text(shown[i], "name")), NAME_COLUMNS));
    if (streq(list->unfolded, id_of(shown[selected])))
        draw_details(&details, shown[selected], width);
    int rows = MAX(1, height - details.len);
    view->skipped = MAX(0, MIN(view->skipped, details.len - height + 1));
    view->top = MAX(MIN(MIN(view->top, selected), MAX(count - rows, 0)), selected - rows + 1);
    for (int i = view->top; i < count && i < view->top + rows; i++) {
        draw_line(sheet, shown[i], i, i == selected, names, width);
        if (i == selected)
            sheet_copy(
                sheet, &details, view->skipped, MIN(details.len, view->skipped + height - 1));
    }
}

static void draw(struct view *base, struct sheet *sheet, int width, int height) {
    struct extensions *view = (struct extensions *)base;
    AUTO_ROW struct row title = { 0 };
    int from = sheet->len, rows = MAX(1, MIN(height - 2, MOST_ROWS));
    if (view->searching || view->query.text.len > 0)
        view_draw_input(&view->query, sheet, width - 4, "Search by name");
    draw_rows(view, sheet, width - 4, MAX(1, rows - (sheet->len - from)));
    sheet_truncate(sheet, MIN(sheet->len, from + rows));
    draw_title(view, &title);
    sheet_box(sheet, from, width, STYLE(INK_ACCENT), &title);
}

static void show_tab(struct extensions *view, size_t tab) {
    view->tab = tab % NITEMS(tabs);
    view->top = 0;
    editor_set(&view->query, "");
    free(view->hints);
    view->view.hints = view->hints =
        xasprintf("%s\tEnter\tdetails\tTab\tnext\t/\tsearch\tf\tfilter\tr\treload\tEsc\tclose",
            tabs[view->tab]->hints);
    /* These may be hours old. */
    clear(&lists[view->tab].known);
    tabs[view->tab]->load();
}

static bool search_key(struct extensions *view, const struct key *key) {
    if (key_is(key, "Esc") && (view->searching || view->query.text.len > 0))
        editor_set(&view->query, "");
    else if (!view->searching || key_is(key, "Up Down Tab Shift+Tab Ctrl+C"))
        return false;
    else if (!key_is(key, "Enter") && editor_key(&view->query, key))
        lists[view->tab].selected = 0;
    view->searching &= !key_is(key, "Enter Esc");
    return true;
}

static void take_key(struct view *base, const struct key *key) {
    struct extensions *view = (struct extensions *)base;
    struct list *list = &lists[view->tab];
    int count = 0;
    if (search_key(view, key))
        return;
    AUTO_FREE const struct strv **shown = shown_rows(view, &count);
    int selected = MAX(0, MIN(list->selected, count - 1));
    int step = key_is(key, "j Down") - key_is(key, "k Up"),
        pages = key_is(key, "PageDown") - key_is(key, "PageUp");
    bool unfolded = count > 0 && streq(list->unfolded, id_of(shown[selected]));
    if (key_is(key, "Esc Ctrl+C")) {
        view_close(base);
    } else if (key_is(key, "Tab Shift+Tab")) {
        show_tab(view, view->tab + (key_is(key, "Tab") ? 1 : NITEMS(tabs) - 1));
    } else if (pages && unfolded) {
        view->skipped += pages * PAGE;
    } else if (step || pages) {
        list->selected = MAX(0, MIN(selected + step + pages * PAGE, count - 1));
    } else if (key_is(key, "Enter")) {
        xreplace(&list->unfolded, unfolded || count == 0 ? NULL : id_of(shown[selected]));
        view->skipped = 0;
    } else if (key_is(key, "/")) {
        view->searching = true;
    } else if (key_is(key, "f")) {
        view->filter = (view->filter + 1) % FILTERS;
    } else {
        /* The tab may replace its rows. */
        AUTO_STRV struct strv row = { 0 };
        strv_add_all(&row, count ? strv_items(shown[selected]) : WORDS(NULL));
        if (!tabs[view->tab]->key(key, count ? &row : NULL) && key_is(key, "r"))
            tabs[view->tab]->load();
    }
}

static void choose(struct view *base, int index) {
    struct extensions *view = (struct extensions *)base;
    lists[view->tab].selected = index;
    view->searching = false;
    take_key(base, &(struct key){ KEY_NAMED, "Enter", "" });
}

static void release(struct view *base) {
    struct extensions *view = (struct extensions *)base;
    editor_free(&view->query);
    free(view->hints);
}

void extension_open(const struct extension_tab *tab) {
    struct extensions *view = xcalloc(1, sizeof(*view));
    view->view = (struct view){ draw, take_key, choose, release };
    view_open(&view->view);
    show_tab(view, index_of(tab));
}
