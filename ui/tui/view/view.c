#include "ui/tui/view/view.h"

#include <sys/param.h>

#include "ui/tui/text/markdown.h"

struct field_view {
    struct view view;
    char *title, *explanation;
    struct editor editor;
    struct buf secret; /* apart from the editor, whose undo would keep copies */
    bool is_secret;
    view_entered *entered;
};

static struct view *top;

void view_open(struct view *view) {
    view->below = top;
    top = view;
}

void view_close(struct view *view) {
    struct view **link = &top;
    while (*link != view)
        link = &(*link)->below;
    *link = view->below;
    view->release(view);
    free(view);
}

struct view *view_top(void) {
    return top;
}

void view_draw_input(
    struct editor *editor, struct sheet *sheet, int width, const char *placeholder) {
    int from = sheet->len;
    editor_draw(editor, sheet, width - 2, 1, true);
    if (editor->text.len == 0 && *placeholder) {
        sheet->row[from].len = 0;
        row_puts(&sheet->row[from], MUTED, placeholder);
        row_mark(&sheet->row[from], 0, 1, CURSOR);
    }
    sheet_indent(sheet, from, STYLE(INK_ACCENT, BOLD), "› ", "  ");
}

static void draw_field(struct view *view, struct sheet *sheet, int width, int height) {
    struct field_view *field = (struct field_view *)view;
    AUTO_ROW struct row title = { 0 };
    int from = sheet->len;
    markdown_render(sheet, bytes_of(field->explanation), width - 4, MUTED);
    sheet_truncate(sheet, from + MAX(height - 3, 0));
    if (field->is_secret) {
        struct row *row = sheet_add(sheet);
        row_puts(row, STYLE(INK_ACCENT, BOLD), "› ");
        row_repeat(row, PLAIN, "•", MIN((int)field->secret.len + 2, width - 5));
        row_puts(row, STYLE(INK_TEXT, CURSOR), " ");
    } else {
        view_draw_input(&field->editor, sheet, width - 4, "");
    }
    row_puts(&title, STYLE(INK_TEXT, BOLD), field->title);
    sheet_box(sheet, from, width, STYLE(INK_ACCENT), &title);
}

static void field_key(struct view *view, const struct key *key) {
    struct field_view *field = (struct field_view *)view;
    if (key_is(key, "Enter Esc Ctrl+C")) {
        AUTO_BUF struct buf line = { 0 };
        view_entered *entered = field->entered;
        buf_puts(&line, buf_text(field->is_secret ? &field->secret : &field->editor.text));
        view_close(view);
        entered(key_is(key, "Enter") ? buf_text(&line) : NULL);
    } else if (!field->is_secret) {
        editor_key(&field->editor, key);
    } else if (key_is(key, "Backspace Ctrl+H") && field->secret.len > 0) {
        buf_truncate(&field->secret, field->secret.len - 1);
    } else if (key_is(key, "Ctrl+U Ctrl+W")) {
        buf_free(&field->secret);
    } else {
        buf_puts(&field->secret, key->text);
    }
}

static void release_field(struct view *view) {
    struct field_view *field = (struct field_view *)view;
    free(field->title);
    free(field->explanation);
    editor_free(&field->editor);
    buf_free(&field->secret);
}

void view_ask_line(const char *title, const char *explanation, const char *initial, bool secret,
    view_entered *entered) {
    struct field_view *field = xcalloc(1, sizeof(*field));
    *field = (struct field_view){ { draw_field, field_key, NULL, release_field,
                                      "Enter\tconfirm\tEsc\tcancel" },
        xstrdup(title), xstrdup(explanation), .is_secret = secret, .entered = entered };
    editor_set(&field->editor, initial);
    view_open(&field->view);
}
