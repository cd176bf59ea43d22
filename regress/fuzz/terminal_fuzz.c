/* The interface: keys and the editor, and foreign text on its way to the terminal. */
#include "lib/text.h"
#include "regress/fuzz/driver.h"
#include "ui/tui/app.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/text/diff.h"
#include "ui/tui/text/glyph.h"
#include "ui/tui/text/markdown.h"
#include "ui/tui/text/menu.h"
#include "ui/tui/text/vim.h"
#include "ui/tui/transcript.h"

#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"
#define NARROWEST 24
/* Counts multiply what is put. */
#define TEXT_LIMIT 4096
#define DISPLAY(kind, members) "SUP_DISPLAY\t{\"sessionUpdate\":\"" kind "\"," members "}\n"

static struct editor editor;
static struct vim vim;
static struct strv keys;
static bool modal;

static int take_width(struct bytes *input) {
    return NARROWEST + (int)(take_byte(input) % 64);
}

/* No cell can drive the terminal, and a wide character has both of its cells. */
static void check_sheet(const struct sheet *sheet, int width) {
    AUTO_BUF struct buf text = { 0 };
    for (const struct row *row = sheet->row; row && row < sheet->row + sheet->len; row++) {
        REQUIRE(row->len <= width);
        for (int i = 0; i < row->len; i++) {
            REQUIRE(row->cell[i].code >= ' ' && row->cell[i].width <= 2);
            REQUIRE((row->cell[i].width == 0) == (i > 0 && row->cell[i - 1].width == 2));
        }
        REQUIRE(row->len == 0 || row->cell[row->len - 1].width < 2);
        row_text(&text, row, 0, row->len);
    }
    REQUIRE(is_harmless(buf_text(&text), text.len));
    tty = (struct tty){ width, 4, DEPTH_16 };
    tty_draw(sheet);
}

static void on_key(const struct key *key) {
    REQUIRE(key->name && is_utf8(key->text, strlen(key->text)));
    pairs_add(&keys, key->name, key->text);
    if (editor.text.len > TEXT_LIMIT || editor.killed.len > TEXT_LIMIT / 16)
        editor_free(&editor);
    if (key_is(key, "Up Down"))
        editor_move_row(&editor, key_is(key, "Up") ? -1 : 1);
    else if (!modal || !vim_key(&vim, &editor, key))
        editor_key(&editor, key);
    REQUIRE(editor.cursor <= editor.text.len && strlen(buf_text(&editor.text)) == editor.text.len);
    REQUIRE((buf_text(&editor.text)[editor.cursor] & 0xc0) != 0x80);
}

static void type(struct bytes input) {
    static bool prepared;
    if (!prepared)
        key_prepare("xterm", on_key);
    prepared = true;
    for (size_t at = 0, len = 0; at < input.len; at += len) {
        len = fuzz_piece(input.len - at);
        key_feed(input.data + at, len);
    }
    key_settle();
}

static void stop_typing(void) {
    type((struct bytes)SEED(PASTE_END));
    editor_free(&editor);
    strv_free(&keys);
    vim = (struct vim){ 0 };
}

static void fuzz_keys(struct bytes input) {
    AUTO_SHEET struct sheet sheet = { 0 };
    int width = take_width(&input);
    modal = width % 2;
    type(input);
    REQUIRE(is_utf8(buf_text(&editor.text), editor.text.len));
    editor_draw(&editor, &sheet, width, 5, true);
    check_sheet(&sheet, width);
    stop_typing();
}

/* Nothing in a paste is taken for a key, and it arrives as it was. */
static void fuzz_paste(struct bytes input) {
    AUTO_BUF struct buf sent = { 0 };
    if (memmem(input.data, input.len, PASTE_END, strlen(PASTE_END)))
        return;
    buf_puts(&sent, PASTE_START);
    buf_add(&sent, input.data, input.len);
    buf_puts(&sent, PASTE_END);
    type((struct bytes){ sent.data, sent.len });
    AUTO_FREE char *expected = editor_clean(bytes_in(take_rest(&input)));
    REQUIRE(keys.len == 2 && streq(keys.item[1], expected));
    stop_typing();
}

static void fuzz_markdown(struct bytes input) {
    AUTO_SHEET struct sheet sheet = { 0 };
    int width = take_width(&input);
    struct bytes text = bytes_in(take_rest(&input));
    if (width % 2)
        markdown_render_page(&sheet, text, width);
    else
        markdown_render(&sheet, text, width, PLAIN);
    REQUIRE(markdown_settled(text) <= text.len);
    check_sheet(&sheet, width);
}

static void fuzz_diff(struct bytes input) {
    AUTO_SHEET struct sheet sheet = { 0 };
    int width = take_width(&input);
    const struct diff_look look = { take_text(&input, '\n'), "…", width % 2 };
    REQUIRE(diff_render(&sheet, bytes_in(take_rest(&input)), width, &look) == 0);
    check_sheet(&sheet, width);
}

static void fuzz_menu(struct bytes input) {
    static struct menu menu;
    AUTO_SHEET struct sheet sheet = { 0 };
    int width = take_width(&input);
    const char *query = take_text(&input, '\n');
    while (input.len > 0) {
        const char *label = take_text(&input, '\t');
        menu_add(&menu, label, take_text(&input, '\n'), NULL, NULL);
    }
    menu_search(&menu, query);
    menu_value(&menu);
    menu_draw(&menu, &sheet, width, 4);
    check_sheet(&sheet, width);
    menu_free(&menu);
}

/* These updates open views or start timers, which outlast an input. */
void tasks_on_schedules(const void *update);
void tasks_on_schedules(const void *update) {
}
void tasks_on_wake(const void *update) __attribute__((alias("tasks_on_schedules")));
void remember_on_reworded(const void *update) __attribute__((alias("tasks_on_schedules")));

static void handle(struct bytes frame) {
    static const struct route routes[] = { { SUP_DISPLAY, ANY_STATE, transcript_on_display },
        { SUP_RETRY, ANY_STATE, transcript_on_retry },
        { SUP_CALL_STARTED, ANY_STATE, transcript_on_call_started },
        { SUP_CALL_OUTPUT, ANY_STATE, transcript_on_call_output },
        { SUP_CALL_ENDED, ANY_STATE, transcript_on_call_ended } };
    struct msg msg;
    REQUIRE(frame_decode(frame, &(struct fd_queue){ 0 }, &msg));
    for (size_t i = 0; i < NITEMS(routes); i++)
        if (routes[i].type == msg.type)
            routes[i].handle(NULL, &msg);
    msg_free(&msg);
}

/* The agent's displays, in any order, and each entry as it grows. */
static void fuzz_transcript(struct bytes input) {
    AUTO_BUF struct buf frame = { 0 }, exported = { 0 };
    int width = take_width(&input);
    pairs_set(&app.status, "cwd", "/w");
    if (transcript.len == 0)
        transcript_add(ENTRY_NOTICE);
    for (transcript.replaying = width % 2; take_frame(&input, &frame); buf_truncate(&frame, 0)) {
        handle((struct bytes){ frame.data + FRAME_HEADER, frame.len - FRAME_HEADER });
        check_sheet(entry_rows(transcript.entry[transcript.len - 1], width), width);
    }
    transcript_to_markdown(&exported);
    for (int i = 1; i < transcript.len; i++) {
        AUTO_SHEET struct sheet sheet = { 0 };
        entry_render(transcript.entry[i], FOLD_OPEN, &sheet, width);
        check_sheet(&sheet, width);
    }
    int count = transcript.len;
    transcript_start_over();
    while (--count > 0)
        entry_free(transcript.entry[count]);
}

/* clang-format off */
const struct parser parsers[] = {
    { fuzz_keys, { SEED("\0one é漢 two\001\033f\013\031\027\037\033[A\033[1;5D\033[13;2u\177\033[57414u"),
        SEED("\0\033[<0;3;4M\033[I\033[?1u\033]11;rgb:ff/ff/ee\a" PASTE_START "a\r\nb" PASTE_END "\033OQ"),
        SEED("\1one f(a, 漢)\033[27u0d2wuciwx\033[27uyyPdt,r字oz\033[27uggDxp") } },
    { fuzz_paste, { SEED("a\r\nb\033[A\003\xff" PASTE_START "\033]11;x\a") } },
    { fuzz_markdown, { SEED("\0# T\n*a* `b` [c](d) ![e](f) &#27; <b>\n\n> - [x] 漢👍🏽\n>   1. g\033[\n\n---"),
        SEED("\1|a|b|\n|-|-:|\n|字\xe2\x80\x8f|long words here|\n\n```c\nif (x) /* \"\t1 */\n```\n```diff\n+a\n") } },
    { fuzz_diff, { SEED("\0a.py\n--- a\n+++ b\n@@ -9,2 +9,2 @@\n '''s\n-é\033\n+x\r\n\\ No\n@@ @@\n+y") } },
    { fuzz_menu, { SEED("\0s/É\nsrc/émain.c\tdetail\n漢\033\t\n") } },
    { fuzz_transcript, {
        SEED("\0" DISPLAY("user_message_chunk", "\"content\":{\"text\":\"hi\",\"uri\":\"file:///w/a\"}")
            DISPLAY("agent_thought_chunk", "\"content\":{\"text\":\"a\\n\\nb\\u0000\"}")
            DISPLAY("agent_message_chunk", "\"content\":{\"text\":\"a\\n\\n- b\"}") "SUP_RETRY\twhy\n"
            DISPLAY("plan", "\"entries\":[{\"status\":\"completed\",\"content\":\"c\"}]")),
        SEED("\0" DISPLAY("tool_call", "\"toolCallId\":\"1\",\"kind\":\"execute\",\"rawInput\":{\"command\":\"x\"}")
            "SUP_CALL_STARTED\t1\tt\tls\nSUP_CALL_OUTPUT\t1\t\033[31ma\rb\nSUP_CALL_ENDED\t1\trefused\n"
            DISPLAY("tool_call_update", "\"toolCallId\":\"1\",\"content\":[{\"content\":{\"text\":\"o\"}}]")),
        SEED("\1" DISPLAY("tool_call", "\"toolCallId\":\"2\",\"kind\":\"edit\",\"title\":\"t\"")
            "SUP_CALL_STARTED\t2\tt\t/w/a\t@@ -1 +1 @@\n" DISPLAY("_context", "\"used\":1,\"size\":2")
            DISPLAY("_compaction", "\"status\":\"completed\",\"tokensBefore\":12345")) } },
    { 0 },
};
