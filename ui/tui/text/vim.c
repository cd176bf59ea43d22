#include "ui/tui/text/vim.h"

#include <ctype.h>
#include <sys/param.h>

#define COUNT_LIMIT 9999

enum class { SPACE, WORD, PUNCTUATION };
enum reach { EXCLUSIVE, INCLUSIVE, LINES };

static enum class class_at(const struct editor *editor, size_t at) {
    unsigned char byte = (unsigned char)buf_text(&editor->text)[at]; return !byte || isspace(byte)
        ? SPACE
        : isalnum(byte) || byte == '_' || byte >= 0x80 ? WORD
                                                       : PUNCTUATION;
}

static size_t skip_right(const struct editor *editor, size_t at, enum class class) {
    while (at < editor->text.len && class_at(editor, at) == class)
        at++;
    return at;
}

static size_t skip_left(const struct editor *editor, size_t at, enum class class) {
    while (at > 0 && class_at(editor, at - 1) == class)
        at--;
    return at;
}

static size_t next_word(const struct editor *editor, size_t from) {
    return skip_right(editor, skip_right(editor, from, class_at(editor, from)), SPACE);
}

static size_t previous_word(const struct editor *editor, size_t from) {
    from = skip_left(editor, from, SPACE);
    return from ? skip_left(editor, from, class_at(editor, from - 1)) : 0;
}

static size_t word_end(const struct editor *editor, size_t from) {
    from = skip_right(editor, editor_right(editor, from), SPACE);
    return editor_left(editor, skip_right(editor, from, class_at(editor, from)));
}

static size_t left(const struct editor *editor, size_t from) {
    return MAX(editor_left(editor, from), editor_line_start(editor, from));
}

static size_t right(const struct editor *editor, size_t from) {
    return MIN(editor_right(editor, from), editor_line_end(editor, from));
}

static size_t first_letter(const struct editor *editor, size_t from) {
    from = editor_line_start(editor, from);
    return from + strspn(buf_text(&editor->text) + from, " \t");
}

static size_t same_column(const struct editor *editor, size_t from, size_t line) {
    for (size_t at = editor_line_start(editor, from); at < from; at = editor_right(editor, at))
        line = right(editor, line);
    return line;
}

static size_t up(const struct editor *editor, size_t from) {
    size_t start = editor_line_start(editor, from);
    return start ? same_column(editor, from, editor_line_start(editor, start - 1)) : from;
}

static size_t down(const struct editor *editor, size_t from) {
    size_t end = editor_line_end(editor, from);
    return end < editor->text.len ? same_column(editor, from, end + 1) : from;
}

static size_t last_line(const struct editor *editor, size_t from) {
    return editor_line_start(editor, editor->text.len);
}

static const struct {
    const char *keys;
    editor_motion *move;
    enum reach reach;
} motions[] = {
    { "h Backspace", left },
    { "l Space", right },
    { "w W", next_word },
    { "b B", previous_word },
    { "e E", word_end, INCLUSIVE },
    { "0", editor_line_start },
    { "^", first_letter },
    { "$", editor_line_end },
    { "k", up, LINES },
    { "j", down, LINES },
    { "G", last_line, LINES },
};

/* Commands that stand for others. */
static const char *const shorthands[][2] = { { "x", "dl" }, { "X", "dh" }, { "D", "d$" },
    { "C", "c$" }, { "s", "cl" }, { "S", "cc" }, { "Y", "yy" }, { "I", "^i" }, { "A", "$a" } };

/* Moves the cursor, or applies the operator that waits. */
static void go(struct vim *vim, struct editor *editor, size_t to, enum reach reach) {
    size_t start = MIN(to, editor->cursor), end = MAX(to, editor->cursor);
    if (!vim->operator) {
        editor->cursor = to;
        return;
    }
    start = reach == LINES ? editor_line_start(editor, start) : start;
    end = reach == LINES     ? editor_line_end(editor, end)
        : reach == INCLUSIVE ? editor_right(editor, end)
                             : end;
    vim->linewise = reach == LINES;
    buf_truncate(&editor->killed, 0);
    buf_add(&editor->killed, buf_text(&editor->text) + start, end - start);
    if (vim->linewise && vim->operator== 'd' && end<editor->text.len)
        end++;
    else if (vim->linewise && vim->operator== 'd' && start> 0)
        start--;
    if (vim->operator!= 'y')
        editor_replace(editor, start, end, "");
    editor->cursor = vim->linewise ? editor_line_start(editor, start) : start;
    vim->normal = vim->operator!= 'c';
}

static void find_letter(struct vim *vim, struct editor *editor, const char *letter) {
    bool forward = islower((unsigned char)vim->prefix);
    size_t at = editor->cursor;
    for (int count = MAX(vim->count, 1); count > 0;) {
        size_t next = forward ? right(editor, at) : left(editor, at);
        if (next == at)
            return;
        at = next;
        count -= has_prefix(editor->text.data + at, letter);
    }
    if (vim->prefix == 't' || vim->prefix == 'T')
        at = forward ? left(editor, at) : right(editor, at);
    go(vim, editor, at, forward ? INCLUSIVE : EXCLUSIVE);
}

static void finish_prefix(struct vim *vim, struct editor *editor, const char *letter) {
    size_t at = editor->cursor;
    if (vim->prefix == 'r' && right(editor, at) > at) {
        editor_replace(editor, at, right(editor, at), letter);
        editor->cursor = at;
    } else if (vim->prefix == 'g' && *letter == 'g') {
        go(vim, editor, 0, LINES);
    } else if (strchr("ia", vim->prefix) && *letter == 'w') {
        size_t end = skip_right(editor, at, class_at(editor, at));
        editor->cursor = skip_left(editor, at, class_at(editor, at));
        go(vim, editor, end + (vim->prefix == 'a' ? strspn(buf_text(&editor->text) + end, " ") : 0),
            EXCLUSIVE);
    } else if (strchr("fFtT", vim->prefix)) {
        find_letter(vim, editor, letter);
    }
}

static bool try_motion(struct vim *vim, struct editor *editor, const struct key *key) {
    for (size_t i = 0; i < NITEMS(motions); i++) {
        if (!key_is(key, motions[i].keys))
            continue;
        size_t to = editor->cursor;
        for (int count = MAX(vim->count, 1); count > 0; count--)
            to = motions[i].move(editor, to);
        /* As in vi, cw spares the space after the word, and dw the end of the line. */
        while (motions[i].move == next_word &&
            vim->operator&&
            to> editor->cursor + 1 &&(vim->operator== 'c' ? class_at(editor, to - 1) == SPACE
                                                          : editor->text.data[to - 1] == '\n'))
            to--;
        go(vim, editor, to, motions[i].reach);
        return true;
    }
    return false;
}

static void put(struct vim *vim, struct editor *editor, const char *text, bool lines, bool after) {
    size_t at = editor->cursor;
    if (lines)
        at = after ? editor_line_end(editor, at) : editor_line_start(editor, at);
    else if (after)
        at = right(editor, at);
    AUTO_FREE char *whole =
        xasprintf("%s%s%s", lines && after ? "\n" : "", text, lines && !after ? "\n" : "");
    editor_replace(editor, at, at, whole);
    editor->cursor = lines ? at + after : editor_left(editor, editor->cursor);
}

static void run_command(struct vim *vim, struct editor *editor, char letter) {
    if (letter == 'u')
        editor_undo(editor);
    else if (letter == 'p' || letter == 'P')
        put(vim, editor, buf_text(&editor->killed), vim->linewise, letter == 'p');
    else if (letter == 'o' || letter == 'O')
        put(vim, editor, "", true, letter == 'o');
    else if (letter == 'a')
        editor->cursor = right(editor, editor->cursor);
    vim->normal = !letter || !strchr("iaoO", letter);
}

static void press(struct vim *vim, struct editor *editor, const struct key *key) {
    char letter = (char)(key->kind == KEY_TEXT ? *key->text : 0);
    if (vim->prefix) {
        if (letter)
            finish_prefix(vim, editor, key->text);
    } else if (isdigit((unsigned char)letter) && (letter != '0' || vim->count)) {
        vim->count = MIN(vim->count * 10 + letter - '0', COUNT_LIMIT);
        return;
    } else if (letter && strchr(vim->operator? "fFtTgia" : "fFtTgr", letter)) {
        vim->prefix = letter;
        return;
    } else if (letter && letter == vim->operator) {
        size_t to = editor->cursor;
        while (--vim->count > 0)
            to = down(editor, to);
        go(vim, editor, to, LINES);
    } else if (letter && strchr("dcy", letter)) {
        vim->operator= letter;
        return;
    } else if (!try_motion(vim, editor, key) && !vim->operator) {
        run_command(vim, editor, letter);
    }
    vim->operator= vim->prefix = 0;
    vim->count = 0;
}

bool vim_key(struct vim *vim, struct editor *editor, const struct key *key) {
    bool pending = vim->operator|| vim->prefix || vim->count;
    if (!vim->normal && key_is(key, "Esc Ctrl+[")) {
        vim->normal = true;
        editor->cursor = left(editor, editor->cursor);
        editor->typing = false;
        return true;
    }
    if (!vim->normal ||
        !(key->kind == KEY_TEXT || key_is(key, pending ? "Esc Backspace" : "Backspace")))
        return false;
    const char *letters = NULL;
    for (size_t i = 0; i < NITEMS(shorthands) && !vim->operator&& !vim->prefix; i++)
        letters = key_is(key, shorthands[i][0]) ? shorthands[i][1] : letters;
    if (letters == NULL)
        press(vim, editor, key);
    for (; letters && *letters; letters++) {
        char text[] = { *letters, 0 };
        press(vim, editor, &(struct key){ KEY_TEXT, text, text });
    }
    if (vim->normal && editor->cursor == editor_line_end(editor, editor->cursor))
        editor->cursor = left(editor, editor->cursor);
    return true;
}
