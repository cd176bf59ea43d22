#include <atf-c.h>

#include "ui/tui/text/vim.h"

static struct editor editor;
static struct vim vim;
static bool modal;
static struct buf names;

static void take(const struct key *key) {
    buf_printf(
        &names, "%s%s", names.len ? " " : "", key->kind == KEY_PASTE ? key->text : key->name);
    if (key_is(key, "Up Down"))
        editor_move_row(&editor, key_is(key, "Up") ? -1 : 1);
    else if (key_is(key, "Enter"))
        editor_insert(&editor, "\n");
    else if (!modal || !vim_key(&vim, &editor, key))
        editor_key(&editor, key);
}

/* Types into an empty editor, as a terminal would send it; a backquote is a pause. */
static void type(const char *bytes) {
    editor_free(&editor);
    vim = (struct vim){ 0 };
    buf_truncate(&names, 0);
    for (; *bytes; bytes++)
        if (*bytes == '`')
            key_settle();
        else
            key_feed(bytes, 1);
    key_settle();
}

/* Each row is what is typed, and the text with a bar at the cursor. */
static void check_edits(const char *const (*rows)[2], size_t count) {
    key_prepare("xterm", take);
    for (size_t i = 0; i < count; i++) {
        type(rows[i][0]);
        editor_insert(&editor, "|");
        ATF_CHECK_STREQ(rows[i][1], buf_text(&editor.text));
    }
}

ATF_TC_WITHOUT_HEAD(keys_are_decoded_however_the_bytes_arrive);
ATF_TC_BODY(keys_are_decoded_however_the_bytes_arrive, tc) {
    static const char *const rows[][2] = {
        { "a é\r\t\177\003\n", "a Space é Enter Tab Backspace Ctrl+C Ctrl+J" },
        { "\033`\033b\033\r", "Esc Alt+B Alt+Enter" },
        { "\033[A\033OB\033[1;5D\033[Z\033[5~\033OQ", "Up Down Ctrl+Left Shift+Tab PageUp F2" },
        { "\033[13;2u\033[13;5u\033[27u\033[109;5u\033[99;133u\033[57414u",
            "Shift+Enter Ctrl+Enter Esc Ctrl+M Ctrl+C Enter" },
        { "\033[27;2;13~", "Shift+Enter" },
        { "a\033[1&D\033[?A\233/Bś \033[1;2;3;4;5;6;7;8;9;10;11;12;13;1", "a    ś Space " },
        { "a\033[;1u\033[55296u\033[1114112ub", "a    b" },
        { "\033[<0;3;4M\033[<0;3;4m\033[<64;1;1M", "Click Release WheelUp" },
        { "\033[I\033[O\033[?1u\033]11;rgb:ffff/ffff/eeee\033\\",
            "FocusIn FocusOut KittyKeys LightBackground" },
        { "\033]11;rgb:00/00/20\ax", "DarkBackground x" },
        { "\033[200~a\r\nb`\033[A\003\033[201~c", "a\nb\033[A\003 c" },
    };
    key_prepare("xterm", take);
    for (size_t i = 0; i < NITEMS(rows); i++) {
        type(rows[i][0]);
        ATF_CHECK_STREQ(rows[i][1], buf_text(&names));
    }
    const char *at_once = "\033[200~\033]11;\a\033[201~";
    type("");
    key_feed(at_once, strlen(at_once));
    ATF_CHECK_STREQ("\033]11;\a", buf_text(&names));
}

ATF_TC_WITHOUT_HEAD(readline_keys_edit_by_character_word_and_line);
ATF_TC_BODY(readline_keys_edit_by_character_word_and_line, tc) {
    static const char *const rows[][2] = {
        { "ab\001c\005d", "cabd|" },
        { "a👨\u200d👩e\u0301\177\177", "a|" },
        { "🇯🇵🇫🇷\002", "🇯🇵|🇫🇷" },
        { "one two/three\027", "one |" },
        { "one two/three\033\177", "one two/|" },
        { "one two\033b\013\001\031", "two|one " },
        { "a\rbc\025", "a\n|" },
        { "one two\037", "one |" },
        { "漢字x\rabcd\033[A", "漢字|x\nabcd" },
        { "\177\004\002\006\027\013\037", "|" },
    };
    check_edits(rows, NITEMS(rows));
}

ATF_TC_WITHOUT_HEAD(vim_keys_combine_operators_counts_and_motions);
ATF_TC_BODY(vim_keys_combine_operators_counts_and_motions, tc) {
    static const char *const rows[][2] = {
        { "one two three\033`0w", "one |two three" },
        { "one two three\033`0d2w", "|three" },
        { "one two three\033`bbcwsix", "one six| three" },
        { "one two\033`ciwx", "one x|" },
        { "f(a, b)\033`0dt,", "|, b)" },
        { "abc\033`0xp", "b|ac" },
        { "a\rb\rc\033`kdd", "a\n|c" },
        { "a\rb\033`ggyyGp", "a\nb\n|a" },
        { "abc\033`0Du", "|abc" },
        { "ab\033`Ix\033`Ay\033`oz", "xaby\nz|" },
        { "ab\033`r字", "a|字" },
        { "\033`xXdwddDbeGggpciw", "|" },
    };
    modal = true;
    check_edits(rows, NITEMS(rows));
}

ATF_TC_WITHOUT_HEAD(the_cursor_is_always_in_sight);
ATF_TC_BODY(the_cursor_is_always_in_sight, tc) {
    editor_set(&editor, "some words 漢字漢字漢字 and\tan-unbreakable-one \033\n\nend  of  it ");
    for (int width = 8; width < 20; width++) {
        for (size_t at = 0, last = SIZE_MAX; at != last;
             last = at, at = editor_right(&editor, at)) {
            AUTO_SHEET struct sheet sheet = { 0 };
            int cursors = 0;
            editor.cursor = at;
            editor_draw(&editor, &sheet, width, 3, true);
            for (int row = 0; row < sheet.len; row++)
                for (int column = 0; column < sheet.row[row].len && column < width; column++)
                    cursors += !!(sheet.row[row].cell[column].style.attributes & CURSOR);
            ATF_REQUIRE_MSG(cursors == 1 && sheet.len == 3, "at %zu in %d columns", at, width);
        }
    }
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, keys_are_decoded_however_the_bytes_arrive);
    ATF_TP_ADD_TC(tp, readline_keys_edit_by_character_word_and_line);
    ATF_TP_ADD_TC(tp, vim_keys_combine_operators_counts_and_motions);
    ATF_TP_ADD_TC(tp, the_cursor_is_always_in_sight);
    return atf_no_error();
}
