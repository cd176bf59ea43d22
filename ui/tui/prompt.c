#include "ui/tui/prompt.h"

#include <ctype.h>
#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/chip.h"
#include "ui/tui/command.h"
#include "ui/tui/complete.h"
#include "ui/tui/desktop.h"
#include "ui/tui/history.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/settings.h"
#include "ui/tui/shell.h"
#include "ui/tui/text/vim.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/picker.h"

#define CHIP_LINES 10
#define CHIP_BYTES 1500
#define IMAGE_LIMIT (15U << 18)
#define PNG_MAGIC "\x89PNG\r\n"

static struct editor editor;
static struct vim vim;
static bool shell, multiline;
static size_t recalled; /* how far back in the history the draft is from, or 0 */

bool prompt_is_empty(void) {
    return editor.text.len == 0;
}

bool prompt_is_multiline(void) {
    return multiline;
}

static void describe_mode(struct row *title) {
    if (shell && app_is_unconfined())
        row_puts(title, STYLE(INK_RED, BOLD), "shell, NOT confined");
    else if (shell)
        row_printf(title, STYLE(INK_YELLOW), "shell, confined by the %s sandbox",
            pairs_text(&app.status, "profile"));
    if (multiline)
        row_printf(title, MUTED, "%smultiline", title->len ? " · " : "");
    if (!setting_flag("ui.simple_mode"))
        row_printf(title, MUTED, "%s%s", title->len ? " · " : "", vim.normal ? "NORMAL" : "INSERT");
    if (recalled)
        row_printf(title, MUTED, "%shistory %zu/%zu", title->len ? " · " : "", recalled,
            history_prompts()->len);
}

void prompt_draw(struct sheet *sheet, int width, int height) {
    AUTO_ROW struct row title = { 0 };
    bool focused = !app.in_scrollback,
         collapsed = !focused && setting_flag("pager.prompt.collapse_unfocused");
    int from = sheet->len;
    editor_draw(&editor, sheet, width - 6, collapsed ? 1 : MAX(height - 2, 1), focused);
    if (prompt_is_empty()) {
        struct row *row = &sheet->row[from];
        row->len = 0;
        row_puts(row, MUTED,
            shell ? "A command; the model sees its output with your next message"
                : turn_is_running()
                ? "Queue a follow-up"
                : "Ask anything, or type / for commands, @ for files, ! for a shell");
        row_clip(row, width - 6);
        row_mark(row, 0, 1, focused ? CURSOR : 0);
    }
    enum ink ink = shell ? INK_YELLOW : focused ? INK_ACCENT : INK_MUTED;
    sheet_indent(sheet, from, STYLE(ink, BOLD),
        shell                                          ? "! "
            : setting_flag("pager.prompt.show_prefix") ? "❯ "
                                                       : "  ",
        "  ");
    describe_mode(&title);
    sheet_box(sheet, from, width,
        STYLE(app_is_unconfined() ? INK_RED
                : shell           ? INK_YELLOW
                                  : INK_FAINT),
        &title);
    for (int i = from; i < sheet->len; i++)
        sheet->row[i].target = TARGET_PROMPT;
}

static void insert_text(const char *text) {
    bool large = bytes_count_lines(bytes_of(text)) > CHIP_LINES || strlen(text) > CHIP_BYTES;
    editor_insert(&editor, large ? chip_add_text(text) : text);
}

static void insert_image(const char *type, struct bytes image) {
    editor_insert(&editor, chip_add_image(type, image));
    editor_insert(&editor, " ");
}

/* The image file that a terminal names when one is dropped on it, or NULL. The caller frees it. */
static char *dropped_image(const char *text) {
    AUTO_BUF struct buf path = { 0 };
    char quote = (char)(*text == '\'' || *text == '"' ? *text++ : 0);
    bool uri = has_prefix(text, "file://");
    for (text += uri ? strlen("file://") : 0;
         *text && *text != quote && (quote || !isspace((unsigned char)*text)); text++) {
        bool encoded = uri && *text == '%' && isxdigit((unsigned char)text[1]) &&
            isxdigit((unsigned char)text[2]);
        long byte = encoded ? strtol((char[]){ text[1], text[2], 0 }, NULL, 16) : 0;
        text += encoded ? 2 : !quote && *text == '\\' && text[1];
        buf_putc(&path, (char)(encoded ? byte : *text));
    }
    const char *dot = strrchr(buf_text(&path), '.');
    if (text[strspn(text, "'\" \n")] || dot == NULL || *buf_text(&path) != '/')
        return NULL;
    for (const char *const *ending = WORDS(".png", ".jpg", ".jpeg", ".gif", ".webp"); *ending;
         ending++)
        if (strcasecmp(dot, *ending) == 0)
            return buf_take(&path);
    return NULL;
}

static void on_dropped_image(void *context, const struct reply *reply) {
    AUTO_FREE char *pasted = context;
    if (reply->state == SERVICE_DONE && *reply->name) {
        insert_image(reply->name, reply->data);
        return;
    }
    insert_text(pasted);
    if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_WARNING, "the image is not attached: %s", reply->data.data);
}

static void paste(const char *text) {
    AUTO_FREE char *image = shell ? NULL : dropped_image(text);
    if (image)
        link_request(WORDS("job", "read_file", "target_file", image), NO_BYTES, on_dropped_image,
            xstrdup(text));
    else
        insert_text(text);
    complete_dismiss();
}

static void on_clipboard(void *context, const struct reply *reply) {
    bool image = has_prefix(reply->data.data, PNG_MAGIC);
    AUTO_FREE char *text = image ? NULL : editor_clean(reply->data);
    if (reply->state != SERVICE_DONE)
        app_toast("Cannot read the clipboard: install wl-clipboard or xclip, or use "
                  "Shift+Insert");
    else if (image && reply->data.len > IMAGE_LIMIT)
        app_toast("The image is over 3.75 MiB: scale it down");
    else if (image)
        insert_image("image/png", reply->data);
    else
        paste(text);
}

void prompt_paste_from(const char *clipboard) {
    app.in_scrollback = false;
    link_request(WORDS("program", clipboard), NO_BYTES, on_clipboard, NULL);
}

void prompt_edit(const struct key *key) {
    size_t chip =
        key_is(key, "Backspace") ? chip_ending_at(buf_text(&editor.text), editor.cursor) : 0;
    if (key->kind == KEY_PASTE)
        paste(key->text);
    else if (key_is(key, "!") && prompt_is_empty() && !shell)
        shell = true;
    else if (chip)
        editor_replace(&editor, editor.cursor - chip, editor.cursor, "");
    else if (!editor_key(&editor, key))
        return;
    recalled = 0;
    if (!shell && key->kind != KEY_PASTE)
        complete_update(&editor);
}

bool prompt_claim(const struct key *key) {
    enum completion completion = complete_key(&editor, key);
    if (completion == COMPLETION_SUBMITS)
        prompt_submit();
    if (completion != COMPLETION_IGNORED)
        return true;
    if (shell && prompt_is_empty() && key_is(key, "Esc Backspace")) {
        shell = false;
        return true;
    }
    if (setting_flag("ui.simple_mode"))
        return false;
    vim.normal &= !(prompt_is_empty() && key_is(key, "/ ! @"));
    return vim_key(&vim, &editor, key);
}

static void load(const char *text) {
    shell = *text == '!';
    editor_set(&editor, text + shell);
    complete_dismiss();
}

void prompt_restore(const char *text) {
    AUTO_FREE char *joined =
        xasprintf("%s%s%s", text, prompt_is_empty() ? "" : "\n", buf_text(&editor.text));
    editor_set(&editor, joined);
    shell = app.in_scrollback = false;
}

/* The draft as the history keeps it. The caller frees it. */
static char *whole_draft(void) {
    struct buf text = { 0 };
    buf_puts(&text, shell ? "!" : *buf_text(&editor.text) == '!' ? " " : "");
    chip_expand(&text, buf_text(&editor.text));
    return buf_take(&text);
}

static bool take_draft(bool sent) {
    AUTO_FREE char *text = whole_draft();
    if (prompt_is_empty())
        return false;
    history_add(text, sent);
    load("");
    recalled = 0;
    vim = (struct vim){ 0 };
    return true;
}

bool prompt_clear(void) {
    return take_draft(false);
}

static bool is_command(const char *text) {
    return *text == '/' && !memchr(text + 1, '/', strcspn(text + 1, " \n"));
}

bool prompt_dispatch(const char *text) {
    scrollback_follow();
    if (is_command(text))
        return command_run(text + 1);
    turn_submit(text);
    return true;
}

bool prompt_submit(void) {
    AUTO_FREE char *typed = xstrdup(buf_text(&editor.text)), *whole = whole_draft();
    bool was_shell = shell;
    if (typed[strspn(typed, " \t\n")] == '\0')
        return turn_send_now(NULL);
    take_draft(true);
    if (was_shell)
        shell_run(whole + 1);
    else if (!prompt_dispatch(is_command(typed) ? whole : typed))
        editor_set(&editor, typed);
    return true;
}

static bool insert_newline(void) {
    editor_insert(&editor, "\n");
    complete_dismiss();
    return true;
}

bool prompt_enter(void) {
    /* A backslash works on the terminals that cannot tell one Enter from another. */
    if (!shell && editor.cursor > 0 && editor.text.data[editor.cursor - 1] == '\\') {
        editor_replace(&editor, editor.cursor - 1, editor.cursor, "\n");
        return true;
    }
    return multiline && !prompt_is_empty() && !is_command(editor.text.data) ? insert_newline()
                                                                            : prompt_submit();
}

bool prompt_other_enter(void) {
    return multiline ? prompt_submit() : insert_newline();
}

bool prompt_send_now(void) {
    AUTO_FREE char *typed = xstrdup(buf_text(&editor.text));
    if (!turn_is_running() || shell || is_command(typed))
        return false;
    return turn_send_now(take_draft(true) ? typed : NULL);
}

static void recall(size_t steps) {
    const struct strv *history = history_prompts();
    recalled = steps;
    load(steps ? history->item[history->len - steps] : "");
}

bool prompt_up(void) {
    AUTO_FREE char *queued = prompt_is_empty() && !shell ? turn_take_last_queued() : NULL;
    if (queued)
        prompt_restore(queued);
    else if (recalled == 0 && !prompt_is_empty())
        editor_move_row(&editor, -1);
    else if (recalled < history_prompts()->len)
        recall(recalled + 1);
    return true;
}

bool prompt_down(void) {
    if (recalled)
        recall(recalled - 1);
    else
        editor_move_row(&editor, 1);
    return true;
}

void prompt_toggle_multiline(const char *unused) {
    multiline = !multiline;
    app_toast(multiline ? "Enter starts a new line; Alt+Enter sends" : "Enter sends");
}

static void on_history_chosen(const char *text) {
    if (text) {
        prompt_clear();
        load(text);
        app.in_scrollback = false;
    }
}

void prompt_search_history(const char *unused) {
    struct picker *picker = picker_open("History", on_history_chosen);
    const struct strv *history = history_prompts();
    for (size_t i = history->len; i-- > 0;)
        if (!streq(history->item[i], "/history"))
            menu_add(&picker->menu, history->item[i], NULL, NULL, NULL);
}

static void on_edited(void *context, const struct reply *reply) {
    AUTO_FREE char *text = editor_clean(reply->data);
    desktop_take_back();
    for (size_t len = strlen(text); len > 0 && text[len - 1] == '\n';)
        text[--len] = '\0';
    if (reply->state == SERVICE_DONE)
        editor_set(&editor, text);
    else
        app_toast("%s",
            reply->number == 127 ? "There is no such editor: set VISUAL or EDITOR"
                                 : "The editor failed, so the draft is unchanged");
}

void prompt_open_editor(const char *unused) {
    AUTO_BUF struct buf text = { 0 };
    chip_expand(&text, buf_text(&editor.text));
    complete_dismiss();
    if (desktop_lend())
        link_request(WORDS("program", "edit"), bytes_in(&text), on_edited, NULL);
}
