#include "ui/tui/text/editor.h"

#include <ctype.h>
#include <limits.h>
#include <sys/param.h>

#include "lib/text.h"
#include "ui/tui/text/glyph.h"

static void remember(struct editor *editor) {
    if (editor->undo_len == UNDO_DEPTH) {
        free(editor->undo[0].text);
        memmove(editor->undo, editor->undo + 1, (size_t)--editor->undo_len * sizeof(*editor->undo));
    }
    editor->undo[editor->undo_len].text = xstrdup(buf_text(&editor->text));
    editor->undo[editor->undo_len++].cursor = editor->cursor;
}

static void splice(struct editor *editor, size_t start, size_t end, const char *text) {
    AUTO_FREE char *tail = xstrdup(buf_text(&editor->text) + end);
    buf_truncate(&editor->text, start);
    buf_puts(&editor->text, text);
    editor->cursor = editor->text.len;
    buf_puts(&editor->text, tail);
}

void editor_replace(struct editor *editor, size_t start, size_t end, const char *text) {
    if (start == end && *text == '\0')
        return;
    remember(editor);
    splice(editor, start, end, text);
    editor->typing = false;
}

void editor_insert(struct editor *editor, const char *text) {
    editor_replace(editor, editor->cursor, editor->cursor, text);
}

void editor_set(struct editor *editor, const char *text) {
    editor_replace(editor, 0, editor->text.len, text);
}

void editor_kill(struct editor *editor, size_t one, size_t other) {
    if (one == other)
        return;
    buf_truncate(&editor->killed, 0);
    buf_add(
        &editor->killed, editor->text.data + MIN(one, other), MAX(one, other) - MIN(one, other));
    editor_replace(editor, MIN(one, other), MAX(one, other), "");
}

void editor_undo(struct editor *editor) {
    if (editor->undo_len == 0)
        return;
    AUTO_FREE char *text = editor->undo[--editor->undo_len].text;
    splice(editor, 0, editor->text.len, text);
    editor->cursor = editor->undo[editor->undo_len].cursor;
    editor->typing = false;
}

size_t editor_left(const struct editor *editor, size_t from) {
    return glyph_before(buf_text(&editor->text), from);
}

size_t editor_right(const struct editor *editor, size_t from) {
    return from < editor->text.len
        ? from + glyph_scan(editor->text.data + from, editor->text.len - from).len
        : from;
}

size_t editor_line_start(const struct editor *editor, size_t from) {
    while (from > 0 && editor->text.data[from - 1] != '\n')
        from--;
    return from;
}

size_t editor_line_end(const struct editor *editor, size_t from) {
    return from + strcspn(buf_text(&editor->text) + from, "\n");
}

static bool is_word(char byte) {
    return isalnum((unsigned char)byte) || (byte & 0x80);
}

static size_t word_left(const struct editor *editor, size_t from) {
    while (from > 0 && !is_word(editor->text.data[from - 1]))
        from--;
    while (from > 0 && is_word(editor->text.data[from - 1]))
        from--;
    return from;
}

static size_t word_right(const struct editor *editor, size_t from) {
    while (from < editor->text.len && !is_word(editor->text.data[from]))
        from++;
    while (from < editor->text.len && is_word(editor->text.data[from]))
        from++;
    return from;
}

static size_t space_left(const struct editor *editor, size_t from) {
    while (from > 0 && isspace((unsigned char)editor->text.data[from - 1]))
        from--;
    while (from > 0 && !isspace((unsigned char)editor->text.data[from - 1]))
        from--;
    return from;
}

static size_t rest_of_line(const struct editor *editor, size_t from) {
    return MAX(editor_line_end(editor, from), editor_right(editor, from));
}

enum effect { MOVE, DELETE, KILL, YANK, UNDO };

static const struct {
    const char *keys, *help;
    enum effect effect;
    editor_motion *motion;
} bindings[] = {
    { "Left Ctrl+B", "Back one character", MOVE, editor_left },
    { "Right Ctrl+F", "Forward one character", MOVE, editor_right },
    { "Alt+B Ctrl+Left Alt+Left", "Back one word", MOVE, word_left },
    { "Alt+F Ctrl+Right Alt+Right", "Forward one word", MOVE, word_right },
    { "Ctrl+A Home", "To the start of the line", MOVE, editor_line_start },
    { "Ctrl+E End", "To the end of the line", MOVE, editor_line_end },
    { "Backspace Ctrl+H Shift+Backspace", "Delete the character before", DELETE, editor_left },
    { "Delete Ctrl+D", "Delete the character after", DELETE, editor_right },
    { "Ctrl+W", "Cut back to a space", KILL, space_left },
    { "Alt+Backspace Ctrl+Backspace", "Cut the word before", KILL, word_left },
    { "Alt+D Ctrl+Delete", "Cut the word after", KILL, word_right },
    { "Ctrl+U", "Cut to the start of the line", KILL, editor_line_start },
    { "Ctrl+K", "Cut to the end of the line", KILL, rest_of_line },
    { "Ctrl+Y", "Put back what was cut", YANK },
    { "Ctrl+_ Ctrl+/ Ctrl+-", "Undo", UNDO },
};

static void apply(struct editor *editor, enum effect effect, size_t to) {
    editor->typing = false;
    if (effect == MOVE)
        editor->cursor = to;
    else if (effect == DELETE)
        editor_replace(editor, MIN(to, editor->cursor), MAX(to, editor->cursor), "");
    else if (effect == KILL)
        editor_kill(editor, to, editor->cursor);
    else if (effect == YANK)
        editor_insert(editor, buf_text(&editor->killed));
    else
        editor_undo(editor);
}

bool editor_key(struct editor *editor, const struct key *key) {
    if (key->kind == KEY_PASTE) {
        editor_insert(editor, key->text);
        return true;
    }
    if (key->kind == KEY_TEXT) {
        if (!editor->typing)
            remember(editor);
        splice(editor, editor->cursor, editor->cursor, key->text);
        editor->typing = *key->text != ' ';
        return true;
    }
    for (size_t i = 0; i < NITEMS(bindings); i++) {
        if (!key_is(key, bindings[i].keys))
            continue;
        apply(editor, bindings[i].effect,
            bindings[i].motion ? bindings[i].motion(editor, editor->cursor) : 0);
        return true;
    }
    return false;
}

void editor_describe_keys(struct buf *out) {
    for (size_t i = 0; i < NITEMS(bindings); i++)
        key_describe(out, bindings[i].keys, bindings[i].help);
}

/* The offset at which the text from start has filled columns, or its line ends. */
static size_t advance(const struct editor *editor, size_t start, int columns) {
    AUTO_ROW struct row row = { 0 };
    size_t at = start;
    for (size_t next; at < editor->text.len && editor->text.data[at] != '\n'; at = next) {
        next = editor_right(editor, at);
        row_add(&row, PLAIN, editor->text.data + at, next - at);
        if (row.len > columns)
            break;
    }
    return at;
}

/* Where the row after the one at start begins: past the text, for the last. */
static size_t next_row(const struct editor *editor, size_t start) {
    const char *text = buf_text(&editor->text);
    /* The last column is kept for the cursor. */
    size_t end = advance(editor, start, editor->width > 1 ? editor->width - 1 : INT_MAX);
    if (text[end] == '\n' || text[end] == '\0' || text[end] == ' ')
        return end + 1;
    const char *space = memrchr(text + start, ' ', end - start);
    return space ? (size_t)(space - text) + 1 : MAX(end, editor_right(editor, start));
}

static size_t row_start(const struct editor *editor, size_t offset) {
    size_t start = editor_line_start(editor, offset);
    for (size_t next; (next = next_row(editor, start)) <= offset;)
        start = next;
    return start;
}

static int columns_between(const struct editor *editor, size_t start, size_t end) {
    AUTO_ROW struct row row = { 0 };
    row_add(&row, PLAIN, buf_text(&editor->text) + start, end - start);
    return row.len;
}

bool editor_move_row(struct editor *editor, int step) {
    size_t start = row_start(editor, editor->cursor);
    if (step < 0 ? start == 0 : next_row(editor, start) > editor->text.len)
        return false;
    size_t other = step < 0 ? row_start(editor, start - 1) : next_row(editor, start);
    size_t to = advance(editor, other, columns_between(editor, start, editor->cursor));
    editor->cursor = to < next_row(editor, other) ? to : editor_left(editor, to);
    editor->typing = false;
    return true;
}

void editor_draw(struct editor *editor, struct sheet *sheet, int width, int height, bool focused) {
    const char *text = buf_text(&editor->text);
    editor->width = MAX(width, 3);
    size_t start = row_start(editor, editor->cursor);
    for (int above = 1; above < height && start > 0; above++)
        start = row_start(editor, start - 1);
    for (size_t next; height-- > 0 && start <= editor->text.len; start = next) {
        next = next_row(editor, start);
        struct row *row = sheet_add(sheet);
        bool ends_line = text[next - 1] == '\n' || text[next - 1] == '\0';
        row_add(row, focused ? PLAIN : MUTED, text + start, next - start - ends_line);
        if (!focused || editor->cursor < start || editor->cursor >= next)
            continue;
        int column = columns_between(editor, start, editor->cursor);
        row_pad(row, column + 1);
        row_mark(row, column, column + 1, CURSOR);
    }
}

void editor_free(struct editor *editor) {
    while (editor->undo_len > 0)
        free(editor->undo[--editor->undo_len].text);
    buf_free(&editor->text);
    buf_free(&editor->killed);
    *editor = (struct editor){ 0 };
}

char *editor_clean(struct bytes pasted) {
    AUTO_BUF struct buf lines = { 0 };
    struct buf valid = { 0 };
    bool marked = pasted.len >= 3 && memcmp(pasted.data, TEXT_BOM, 3) == 0;
    for (size_t at = marked ? 3 : 0; at < pasted.len; at++) {
        char byte = pasted.data[at];
        if (byte && !(byte == '\n' && at > 0 && pasted.data[at - 1] == '\r'))
            buf_putc(&lines, (char)(byte == '\r' ? '\n' : byte));
    }
    text_add_valid(&valid, buf_text(&lines), lines.len);
    return buf_take(&valid);
}
