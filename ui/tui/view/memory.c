#include "ui/tui/view/memory.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/desktop.h"
#include "ui/tui/settings.h"
#include "ui/tui/text/markdown.h"
#include "ui/tui/view/view.h"

#define LIST_WIDTH 32
#define LEAST_WIDTH_FOR_PREVIEW 72
#define USUAL_ROWS 14
#define JUMP 10
#define FULLSCREEN "hints.memory_modal_fullscreen"

enum column { SOURCE, NAME, PATH, FIELDS };

static struct browser {
    struct view view;
    struct strv fields; /* of every file */
    size_t *shown;      /* where the files that pass the filter begin in those */
    int count, selected;
    bool listed, on, filtering;
    struct editor filter;
    char *previewed;
    struct buf text;
    struct sheet preview;
    int preview_width, preview_top; /* the width is 0 if the rows are out of date */
} * browser;

static const char *field(int index, enum column which) {
    return index >= 0 && index < browser->count
        ? browser->fields.item[browser->shown[index] + which]
        : NULL;
}

static void on_previewed(void *name, const struct reply *reply) {
    if (browser && streq(name, browser->previewed)) {
        buf_truncate(&browser->text, 0);
        buf_add(&browser->text, reply->data.data, reply->data.len);
        browser->preview_width = 0;
    }
    free(name);
}

static void select_file(int index) {
    browser->selected = MAX(0, MIN(index, browser->count - 1));
    const char *name = field(browser->selected, NAME);
    if (streq(name, browser->previewed))
        return;
    xreplace(&browser->previewed, name);
    buf_truncate(&browser->text, 0);
    browser->preview_width = browser->preview_top = 0;
    if (name)
        link_request(
            WORDS("job", "memory_get", "path", name), NO_BYTES, on_previewed, xstrdup(name));
}

static void apply_filter(void) {
    browser->shown = xreallocarray(browser->shown, browser->fields.len + 1, sizeof(size_t));
    browser->count = 0;
    for (size_t at = 0; at + FIELDS <= browser->fields.len; at += FIELDS)
        if (strcasestr(browser->fields.item[at + NAME], buf_text(&browser->filter.text)))
            browser->shown[browser->count++] = at;
    select_file(browser->selected);
}

static void on_listed(void *unused, const struct reply *reply) {
    if (reply->state != SERVICE_DONE)
        app_toast("%s", reply->data.data);
    if (browser == NULL || reply->state != SERVICE_DONE)
        return;
    browser->listed = true;
    browser->on = has_prefix(reply->data.data, "on");
    strv_free(&browser->fields);
    strv_split(&browser->fields, strchrnul(reply->data.data, '\n'), "\t\n");
    apply_filter();
}

static void list_files(void) {
    link_request(WORDS("job", "memory_list"), NO_BYTES, on_listed, NULL);
}

static void on_deleted(void *unused, const struct reply *reply) {
    app_toast("%s", reply->state == SERVICE_DONE ? "Deleted" : reply->data.data);
    list_files();
}

static const char *group_title(const char *source) {
    int index = word_index(WORDS("global", "workspace", "session"), source);
    return WORDS("Replaced by /dream", "Global", "Workspace", "Sessions")[index + 1];
}

/* Returns the row of the selected file. */
static int lay_out_list(struct sheet *list, int width) {
    int selected = 0;
    for (int i = 0; i < browser->count; i++) {
        const char *slash = strchr(field(i, NAME), '/');
        if (!streq(field(i, SOURCE), field(i - 1, SOURCE)))
            row_puts(sheet_add(list), STYLE(INK_MUTED, BOLD), group_title(field(i, SOURCE)));
        bool chosen = i == browser->selected;
        struct row *row = sheet_add(list);
        row_printf(row, chosen ? STYLE(INK_ACCENT, BOLD) : PLAIN, "%s %s", chosen ? "❯" : " ",
            slash ? slash + 1 : "MEMORY.md");
        row_clip(row, width);
        row->target = TARGET_CHOICE;
        row->index = i;
        selected = chosen ? list->len - 1 : selected;
    }
    if (browser->listed && browser->count == 0)
        row_puts(
            sheet_add(list), MUTED, browser->fields.len ? "No match" : "Nothing is stored yet");
    return selected;
}

static void add_preview(struct sheet *sheet, int from, int width) {
    struct sheet *preview = &browser->preview;
    int rows = sheet->len - from;
    if (browser->preview_width != width) {
        sheet_free(preview);
        markdown_render(preview, bytes_in(&browser->text), width, PLAIN);
    }
    browser->preview_width = width;
    browser->preview_top = MAX(0, MIN(browser->preview_top, preview->len - rows));
    for (int i = 0; i < rows; i++) {
        struct row *row = &sheet->row[from + i];
        row_pad(row, LIST_WIDTH);
        row_puts(row, FAINT, " │ ");
        if (browser->preview_top + i < preview->len)
            row_copy(row, &preview->row[browser->preview_top + i], 0, width);
    }
}

static void draw(struct view *view, struct sheet *sheet, int width, int height) {
    AUTO_SHEET struct sheet list = { 0 };
    AUTO_ROW struct row title = { 0 };
    int top = sheet->len, inner = width - 4;
    bool split = inner >= LEAST_WIDTH_FOR_PREVIEW;
    if (browser->filtering || browser->filter.text.len > 0)
        view_draw_input(&browser->filter, sheet, inner, "Type to filter");
    int from = sheet->len,
        rows =
            MAX(1, MIN(height - 2, setting_flag(FULLSCREEN) ? height : USUAL_ROWS) - (from - top));
    int first = MAX(0, lay_out_list(&list, split ? LIST_WIDTH : inner) + 1 - rows);
    sheet_copy(sheet, &list, first, first + rows);
    while (sheet->len < from + rows)
        sheet_add(sheet);
    if (split)
        add_preview(sheet, from, inner - LIST_WIDTH - 3);
    row_puts(&title, STYLE(INK_TEXT, BOLD), "Memory");
    if (browser->listed)
        row_puts(&title, browser->on ? STYLE(INK_GREEN) : STYLE(INK_YELLOW),
            browser->on ? " on" : " off");
    sheet_box(sheet, top, width, STYLE(INK_ACCENT), &title);
}

static void edit_filter(const struct key *key) {
    if (key_is(key, "Esc"))
        editor_set(&browser->filter, "");
    if (key_is(key, "Esc Enter"))
        browser->filtering = false;
    else
        editor_key(&browser->filter, key);
    apply_filter();
}

static void delete_selected(void) {
    if (!streq(field(browser->selected, SOURCE), "session"))
        app_toast("Only a session's log can be deleted here");
    else if (app_pressed_again("delete it"))
        link_request(WORDS("job", "memory_delete", "path", field(browser->selected, NAME)),
            NO_BYTES, on_deleted, NULL);
}

static bool move(const struct key *key) {
    int wheel = setting_number("ui.scroll_lines");
    const struct {
        const char *keys;
        int files, rows;
    } moves[] = { { "Up k", -1 }, { "Down j", 1 }, { "PageUp", -JUMP }, { "PageDown", JUMP },
        { "WheelUp", 0, -wheel }, { "WheelDown", 0, wheel }, { "Ctrl+U", 0, -JUMP },
        { "Ctrl+D", 0, JUMP } };
    for (size_t i = 0; i < NITEMS(moves); i++)
        if (key_is(key, moves[i].keys)) {
            select_file(browser->selected + moves[i].files);
            browser->preview_top += moves[i].rows;
            return true;
        }
    return false;
}

static void take_key(struct view *view, const struct key *key) {
    if (!(browser->filtering && key->kind == KEY_TEXT) && move(key))
        return;
    if (browser->filtering && !key_is(key, "Ctrl+C")) {
        edit_filter(key);
    } else if (key_is(key, "Esc q Ctrl+C")) {
        view_close(view);
    } else if (key_is(key, "/")) {
        browser->filtering = true;
    } else if (key_is(key, "Ctrl+F")) {
        setting_change(FULLSCREEN, setting_flag(FULLSCREEN) ? "false" : "true");
    } else if (key_is(key, "y") && browser->count > 0) {
        desktop_copy(field(browser->selected, PATH));
    } else if (key_is(key, "x")) {
        delete_selected();
    } else if (key_is(key, "t")) {
        link_command(WORDS("memory", browser->on ? "off" : "on"));
        list_files();
    }
}

static void choose(struct view *view, int index) {
    select_file(index);
}

static void release(struct view *view) {
    strv_free(&browser->fields);
    free(browser->shown);
    editor_free(&browser->filter);
    free(browser->previewed);
    buf_free(&browser->text);
    sheet_free(&browser->preview);
    browser = NULL;
}

void memory_command(const char *argument) {
    if (strcasecmp(argument, "on") == 0 || strcasecmp(argument, "off") == 0) {
        link_command(WORDS("memory", strcasecmp(argument, "on") == 0 ? "on" : "off"));
    } else if (*argument) {
        app_toast("Use it as: /memory [on|off]");
    } else if (browser == NULL) {
        browser = xcalloc(1, sizeof(*browser));
        browser->view = (struct view){ draw, take_key, choose, release,
            "↑↓\tmove\t/\tfilter\ty\tcopy path\tx\tdelete\tt\ton/off\tEsc\tclose" };
        view_open(&browser->view);
        list_files();
    }
}
