#include "ui/tui/view/viewer.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/desktop.h"
#include "ui/tui/settings.h"
#include "ui/tui/view/view.h"

struct viewer {
    struct view view;
    const struct entry *entry;
    struct entry *document; /* the same, if it is the viewer's own */
    struct sheet rows;
    int width, height, top;
    size_t laid_out; /* how much text there was */
    char *sought;
};

static void draw(struct view *view, struct sheet *sheet, int width, int height) {
    struct viewer *viewer = (struct viewer *)view;
    struct sheet *rows = &viewer->rows;
    AUTO_ROW struct row title = { 0 };
    /* Whoever has scrolled to the end stays there as it grows. */
    bool follows = viewer->top > 0 && viewer->top >= rows->len - viewer->height;
    if (viewer->width != width || viewer->laid_out != viewer->entry->text.len) {
        sheet_free(rows);
        entry_render(viewer->entry, FOLD_OPEN, rows, width - 4);
    }
    viewer->width = width;
    viewer->laid_out = viewer->entry->text.len;
    viewer->height = MAX(height - 2, 1);
    viewer->top = MAX(0, MIN(follows ? rows->len : viewer->top, rows->len - viewer->height));

    int from = sheet->len;
    sheet_copy(sheet, rows, viewer->top, viewer->top + viewer->height);
    for (int i = from; i < sheet->len; i++) {
        row_paint(&sheet->row[i], 2, width - 4);
        if (viewer->sought)
            row_find(&sheet->row[i], viewer->sought, true);
    }
    row_puts(
        &title, STYLE(INK_TEXT, BOLD), viewer->document ? viewer->document->title : "Full view");
    if (rows->len > viewer->height)
        row_printf(&title, MUTED, " %d–%d of %d", viewer->top + 1, viewer->top + viewer->height,
            rows->len);
    while (sheet->len < from + viewer->height && !app.minimal)
        sheet_add(sheet);
    sheet_box(sheet, from, width, STYLE(INK_ACCENT), &title);
}

static void search(struct viewer *viewer, int first, int direction) {
    int count = viewer->rows.len;
    for (int i = 0; viewer->sought && i < count; i++) {
        int row = (first + direction * i + 2 * count) % count;
        if (row_find(&viewer->rows.row[row], viewer->sought, false)) {
            viewer->top = row;
            return;
        }
    }
    app_toast("Not found");
}

static void on_sought(const char *text) {
    struct viewer *viewer = (struct viewer *)view_top();
    if (is_empty(text) || viewer == NULL || viewer->view.draw != draw)
        return;
    xreplace(&viewer->sought, text);
    search(viewer, viewer->top, 1);
}

static void take_key(struct view *view, const struct key *key) {
    struct viewer *viewer = (struct viewer *)view;
    int wheel = setting_number("ui.scroll_lines"), page = viewer->height, all = viewer->rows.len;
    const struct {
        const char *keys;
        int rows;
    } moves[] = { { "Up k", -1 }, { "Down j", 1 }, { "WheelUp", -wheel }, { "WheelDown", wheel },
        { "PageUp b", -page }, { "PageDown Space", page }, { "Ctrl+U", -page / 2 },
        { "Ctrl+D", page / 2 }, { "Home g", -all }, { "End G", all } };
    for (size_t i = 0; i < NITEMS(moves); i++)
        if (key_is(key, moves[i].keys))
            viewer->top = MAX(0, MIN(viewer->top + moves[i].rows, all - page));
    if (key_is(key, "y"))
        desktop_copy(entry_content(viewer->entry));
    else if (key_is(key, "/"))
        view_ask_line("Find", "", "", false, on_sought);
    else if (key_is(key, "n N"))
        search(viewer, viewer->top + (key_is(key, "n") ? 1 : -1), key_is(key, "n") ? 1 : -1);
    else if (key_is(key, "Esc q Enter Ctrl+C Ctrl+F"))
        view_close(view);
}

static void release(struct view *view) {
    struct viewer *viewer = (struct viewer *)view;
    if (viewer->document)
        entry_free(viewer->document);
    sheet_free(&viewer->rows);
    free(viewer->sought);
}

static void open_viewer(const struct entry *entry, struct entry *document) {
    struct viewer *viewer = xcalloc(1, sizeof(*viewer));
    *viewer = (struct viewer){ { draw, take_key, NULL, release,
                                   "↑↓ PgUp PgDn\tscroll\t/\tfind\ty\tcopy\tEsc\tclose" },
        entry, document };
    view_open(&viewer->view);
}

void viewer_open_entry(const struct entry *entry) {
    open_viewer(entry, NULL);
}

void viewer_open_markdown(const char *title, const char *markdown) {
    struct entry *document = xcalloc(1, sizeof(*document));
    *document = (struct entry){ ENTRY_REPORT, .title = xstrdup(title) };
    buf_puts(&document->text, markdown);
    open_viewer(document, document);
}

struct entry *viewer_document(const char *title) {
    for (struct view *view = view_top(); view; view = view->below) {
        struct entry *document = view->draw == draw ? ((struct viewer *)view)->document : NULL;
        if (document && streq(document->title, title))
            return document;
    }
    return NULL;
}
