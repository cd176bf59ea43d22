#include "ui/tui/view/picker.h"

#include <sys/param.h>

#include "ui/tui/app.h"

#define MOST_ROWS 12

static void draw(struct view *view, struct sheet *sheet, int width, int height) {
    struct picker *picker = (struct picker *)view;
    struct menu *menu = &picker->menu;
    AUTO_ROW struct row title = { 0 };
    int from = sheet->len, rows = MAX(1, MIN(MIN(height - 3, MOST_ROWS), menu->len));
    app.urgent |= menu_work(menu);
    view_draw_input(&picker->query, sheet, width - 4, "Type to filter");
    menu_draw(menu, sheet, width - 4, rows);
    if (menu->shown.len == 0)
        row_printf(sheet_add(sheet), MUTED, "  %s",
            menu->len == 0            ? picker->empty
                : picker->takes_query ? "Enter uses the name as typed"
                                      : "No match");
    /* The box keeps its size as the list narrows. */
    while (sheet->len < from + 1 + rows)
        sheet_add(sheet);
    row_puts(&title, STYLE(INK_TEXT, BOLD), picker->title);
    if (menu->shown.total > rows)
        row_printf(&title, MUTED, " %d/%d", menu->selected + 1, menu->shown.total);
    sheet_box(sheet, from, width, STYLE(INK_ACCENT), &title);
}

static void finish(struct picker *picker, const char *value) {
    AUTO_FREE char *kept = value ? xstrdup(value) : NULL;
    picker_chosen *chosen = picker->chosen;
    view_close(&picker->view);
    chosen(kept);
}

static void take_key(struct view *view, const struct key *key) {
    struct picker *picker = (struct picker *)view;
    struct menu *menu = &picker->menu;
    if (key_is(key, "Esc Ctrl+C")) {
        finish(picker, NULL);
        return;
    }
    if (key_is(key, "Enter Tab")) {
        if (menu_value(menu) || (picker->takes_query && picker->query.text.len > 0))
            finish(picker, menu_value(menu) ? menu_value(menu) : picker->query.text.data);
        return;
    }
    if (!menu_key(menu, key) && editor_key(&picker->query, key))
        menu_search(menu, buf_text(&picker->query.text));
    if (picker->preview && menu_value(menu))
        picker->preview(menu_value(menu));
}

static void choose(struct view *view, int index) {
    struct picker *picker = (struct picker *)view;
    if (index >= picker->menu.shown.len)
        return;
    picker->menu.selected = index;
    finish(picker, menu_value(&picker->menu));
}

static void release(struct view *view) {
    struct picker *picker = (struct picker *)view;
    free(picker->title);
    menu_free(&picker->menu);
    editor_free(&picker->query);
}

struct picker *picker_open(const char *title, picker_chosen *chosen) {
    struct picker *picker = xcalloc(1, sizeof(*picker));
    picker->view =
        (struct view){ draw, take_key, choose, release, "↑↓\tmove\tEnter\tchoose\tEsc\tclose" };
    picker->title = xstrdup(title);
    picker->chosen = chosen;
    picker->empty = "Nothing yet";
    view_open(&picker->view);
    return picker;
}

struct picker *picker_find(picker_chosen *chosen) {
    for (struct view *view = view_top(); view; view = view->below)
        if (view->draw == draw && ((struct picker *)view)->chosen == chosen)
            return (struct picker *)view;
    return NULL;
}
