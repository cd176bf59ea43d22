/*
 * libtermkey decodes keys. Pastes are cut out first, so that their bytes are never taken for keys.
 */
#include "ui/tui/term/key.h"

#include <ctype.h>
#include <stdio.h>
#include <sys/param.h>
#include <termkey.h>

#include "lib/log.h"
#include "lib/strv.h"
#include "lib/text.h"
#include "ui/tui/text/editor.h"

#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"
#define MARK_LEN (sizeof(PASTE_START) - 1)
#define COLOUR_REPORT "\033]11;"
#define SEQUENCE_LIMIT 64
#define PARAMETER_LIMIT 12
#define ONE_BYTE_CSI 0x9b
#define KITTY_KEYPAD 57399
#define KITTY_LAST 57454

static TermKey *decoder;
static void (*deliver)(const struct key *key);
static struct buf pending;
static struct buf undecided; /* a copy of what the decoder holds */
static bool pasting;
static size_t searched; /* of a paste, for its end */

bool key_is(const struct key *key, const char *names) {
    size_t len = strlen(key->name);
    for (const char *at = names; len > 0 && (at = strstr(at, key->name)); at++)
        if ((at == names || at[-1] == ' ') && (at[len] == ' ' || at[len] == '\0'))
            return true;
    return false;
}

void key_describe(struct buf *out, const char *names, const char *help) {
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, names, " ");
    AUTO_FREE char *joined = strv_join(&words, "` `");
    buf_printf(out, "| `%s` | %s |\n", joined, help);
}

/* libtermkey would take xterm's entry for the start of a report in the old format. */
static const char *without_mouse(const char *name, const char *value, void *context) {
    return streq(name, "key_mouse") ? NULL : value;
}

void key_prepare(const char *terminal, void (*callback)(const struct key *key)) {
    deliver = callback;
    decoder = termkey_new_abstract(terminal,
        TERMKEY_FLAG_UTF8 | TERMKEY_FLAG_CONVERTKP | TERMKEY_FLAG_NOTERMIOS | TERMKEY_FLAG_NOSTART);
    if (decoder == NULL)
        fatal("cannot decode the keys of the terminal \"%s\": check TERM", terminal);
    termkey_hook_terminfo_getstr(decoder, without_mouse, NULL);
    termkey_start(decoder);
    termkey_set_canonflags(decoder, TERMKEY_CANON_DELBS);
}

static void deliver_named(const char *name, int modifiers) {
    char whole[48];
    snprintf(whole, sizeof(whole), "%s%s%s%s", modifiers & TERMKEY_KEYMOD_CTRL ? "Ctrl+" : "",
        modifiers & TERMKEY_KEYMOD_ALT ? "Alt+" : "",
        modifiers & TERMKEY_KEYMOD_SHIFT ? "Shift+" : "", name);
    deliver(&(struct key){ KEY_NAMED, whole, "" });
}

static void deliver_letter(const TermKeyKey *key) {
    static const char *const keypad[] = { "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", ".",
        "/", "*", "-", "+", "Enter", "=", ",", "Left", "Right", "Up", "Down", "PageUp", "PageDown",
        "Home", "End", "Insert", "Delete" };
    const char *text = key->utf8;
    long code = key->code.codepoint;
    if (code >= KITTY_KEYPAD && code <= KITTY_LAST)
        text =
            code - KITTY_KEYPAD < (long)NITEMS(keypad) ? keypad[code - KITTY_KEYPAD] : "Modifier";
    const char *name = *text == ' ' ? "Space" : text;
    /* A sequence can name any number, and libtermkey spells it whether or not it is a character. */
    if (text_decode(text, strlen(text), &(uint32_t){ 0 }) == 0)
        deliver(&(struct key){ KEY_REPORT, "", "" });
    else if (text != key->utf8 && text[1])
        deliver_named(name, key->modifiers);
    else if (!(key->modifiers & (TERMKEY_KEYMOD_CTRL | TERMKEY_KEYMOD_ALT)))
        deliver(&(struct key){ KEY_TEXT, name, text });
    else
        deliver_named(
            name[1] ? name : (char[]){ (char)toupper((unsigned char)*name), 0 }, key->modifiers);
}

static void deliver_mouse(const TermKeyKey *key) {
    TermKeyMouseEvent event = TERMKEY_MOUSE_UNKNOWN;
    int button = 0, row = 0, column = 0;
    termkey_interpret_mouse(decoder, key, &event, &button, &row, &column);
    const char *name = event == TERMKEY_MOUSE_RELEASE ? "Release"
        : event == TERMKEY_MOUSE_DRAG && button == 1  ? "Drag"
        : event == TERMKEY_MOUSE_PRESS && button <= 5
        ? WORDS("", "Click", "MiddleClick", "", "WheelUp", "WheelDown")[button]
        : "";
    deliver(&(struct key){ KEY_MOUSE, name, "", row - 1, column - 1 });
}

static const char *name_report(const TermKeyKey *key) {
    long arguments[16];
    size_t count = NITEMS(arguments);
    unsigned long command = 0;
    const char *text = NULL;
    char red[2], green[2], blue[2];
    if (key->type == TERMKEY_TYPE_UNKNOWN_CSI &&
        termkey_interpret_csi(decoder, key, arguments, &count, &command) == TERMKEY_RES_KEY)
        return command == 'I'             ? "FocusIn"
            : command == 'O'              ? "FocusOut"
            : command == ('?' << 8 | 'u') ? "KittyKeys"
                                          : "";
    if (key->type != TERMKEY_TYPE_OSC ||
        termkey_interpret_string(decoder, key, &text) != TERMKEY_RES_KEY ||
        sscanf(text, "11;rgb:%1s%*[^/]/%1s%*[^/]/%1s", red, green, blue) != 3)
        return "";
    return strtol(red, NULL, 16) * 3 + strtol(green, NULL, 16) * 6 + strtol(blue, NULL, 16) >= 80
        ? "LightBackground"
        : "DarkBackground";
}

static void translate(const TermKeyKey *key) {
    char function[16];
    if (key->type == TERMKEY_TYPE_UNICODE) {
        deliver_letter(key);
    } else if (key->type == TERMKEY_TYPE_KEYSYM) {
        deliver_named(key->code.sym == TERMKEY_SYM_ESCAPE
                ? "Esc"
                : termkey_get_keyname(decoder, key->code.sym),
            key->modifiers);
    } else if (key->type == TERMKEY_TYPE_FUNCTION) {
        snprintf(function, sizeof(function), "F%d", key->code.number);
        deliver_named(function, key->modifiers);
    } else if (key->type == TERMKEY_TYPE_MOUSE) {
        deliver_mouse(key);
    } else {
        deliver(&(struct key){ KEY_REPORT, name_report(key), "" });
    }
}

static bool is_final(char byte) {
    return byte >= '@' && (unsigned char)byte < 0x80;
}

/* Whether the parameters are short numbers. Where one may be a character, none is left out. */
static bool is_plain(const char *at, const char *end, char final) {
    for (size_t len;; at += len + 1) {
        len = strspn(at, "0123456789:");
        if (len > PARAMETER_LIMIT || (!isdigit((unsigned char)*at) && strchr("u~", final)))
            return false;
        if (at[len] != ';')
            return at + len == end;
    }
}

/*
 * libtermkey indexes its tables with a control sequence's marks and with negative numbers, and
 * stores more parameters than it has room for. So any sequence but a plain one is ended with a
 * letter that it does not know.
 */
static char make_safe(char byte) {
    size_t start = undecided.len, separators = 0;
    while (start > 0 && !is_final(undecided.data[start - 1]))
        separators += undecided.data[--start] == ';';
    const char *body = buf_text(&undecided) + start, *end = buf_text(&undecided) + undecided.len;
    if (start == 0 || body[-1] != '[') {
        if (!(body = memchr(body, ONE_BYTE_CSI, (size_t)(end - body))))
            return byte;
        body++;
    }
    body += (*body == '<' && (byte == 'M' || byte == 'm')) || (*body == '?' && byte == 'u');
    bool unsafe = separators > PARAMETER_LIMIT || (is_final(byte) && !is_plain(body, end, byte));
    return (char)(unsafe ? 'z' : byte);
}

static TermKeyResult take_keys(bool force) {
    TermKeyKey key;
    TermKeyResult result = TERMKEY_RES_NONE;
    while ((result = (force ? termkey_getkey_force : termkey_getkey)(decoder, &key)) ==
        TERMKEY_RES_KEY)
        translate(&key);
    size_t left = termkey_get_buffer_size(decoder) - termkey_get_buffer_remaining(decoder);
    buf_consume(&undecided, undecided.len - left);
    return result;
}

/* Decodes the first len pending bytes. Returns whether the decoder is left in mid-sequence. */
static bool decode(size_t len, bool force) {
    for (size_t i = 0; i < len; i++) {
        char byte = make_safe(pending.data[i]);
        buf_add(&undecided, &byte, termkey_push_bytes(decoder, &byte, 1) == 1);
        take_keys(undecided.len > 2 * SEQUENCE_LIMIT);
    }
    buf_consume(&pending, len);
    return take_keys(force) == TERMKEY_RES_AGAIN;
}

static bool take_paste(void) {
    const char *start = buf_text(&pending),
               *end = memmem(start + searched, pending.len - searched, PASTE_END, MARK_LEN);
    searched = end || pending.len < MARK_LEN ? 0 : pending.len - MARK_LEN;
    if (end == NULL)
        return false;
    char *text = editor_clean((struct bytes){ start, (size_t)(end - start) });
    buf_consume(&pending, (size_t)(end - start) + MARK_LEN);
    pasting = false;
    /* It may have been a key. */
    if (pending.len == 0)
        buf_free(&pending);
    deliver(&(struct key){ KEY_PASTE, "", text });
    explicit_bzero(text, strlen(text));
    free(text);
    return true;
}

/* How many of the last bytes are a sequence cut short, which libtermkey would misread. */
static size_t count_unfinished(void) {
    const char *start = buf_text(&pending), *end = start + pending.len;
    const char *escape = memrchr(start, '\033', pending.len);
    if (escape == NULL || end - escape > SEQUENCE_LIMIT)
        return 0;
    bool open = escape + 1 == end ||
        (escape[1] == '[' && escape + 2 + strspn(escape + 2, "0123456789;:<=>?$") == end) ||
        (escape[1] == ']' &&
            strncmp(escape, COLOUR_REPORT, MIN((size_t)(end - escape), strlen(COLOUR_REPORT))) ==
                0);
    return open ? (size_t)(end - escape) : 0;
}

/* libtermkey knows only the other way to end a report. One within a paste is no report. */
static void replace_bell(void) {
    char *report = pending.len ? strstr(pending.data, COLOUR_REPORT) : NULL;
    char *bell = report ? strpbrk(report + 1, "\a\033") : NULL;
    if (bell == NULL || *bell != '\a' ||
        memmem(pending.data, (size_t)(report - pending.data), PASTE_START, MARK_LEN))
        return;
    size_t at = (size_t)(bell - pending.data);
    buf_putc(&pending, '\0');
    memmove(pending.data + at + 1, pending.data + at, pending.len - at - 1);
    pending.data[at] = '\033';
    pending.data[at + 1] = '\\';
}

bool key_feed(const char *data, size_t len) {
    buf_add(&pending, data, len);
    while (!pasting || take_paste()) {
        replace_bell();
        const char *start = buf_text(&pending),
                   *paste = memmem(start, pending.len, PASTE_START, MARK_LEN);
        if (paste == NULL) {
            size_t held = count_unfinished();
            /* More than Alt and a key can only be the terminal's, and waits for its end. */
            return (decode(pending.len - held, false) || held > 0) && held <= 2;
        }
        decode((size_t)(paste - start), true);
        buf_consume(&pending, MARK_LEN);
        pasting = true;
    }
    return false;
}

void key_settle(void) {
    if (!pasting)
        decode(pending.len, true);
}
