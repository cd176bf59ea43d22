#include "ui/tui/rewind.h"

#include <ctype.h>

#include "ui/tui/app.h"
#include "ui/tui/complete.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/shell.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/picker.h"
#include "ui/tui/view/viewer.h"

#define FILE_MARK "diff --git "

static bool running;
static struct strv offered; /* of each prompt: its number, its words and a remark */

static void on_rewound(void *context, const struct reply *reply) {
    bool declined = streq(reply->data.data, "nothing was changed");
    running = false;
    if (declined)
        app_toast("Nothing was changed");
    else if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
    else
        transcript_notice(NOTICE_INFO, "%.*s /rewind undo takes this back.",
            (int)strcspn(reply->data.data, "\n"), reply->data.data);
    complete_forget_files();
    turn_advance();
}

static void on_chosen(const char *number) {
    if (number)
        rewind_command(number);
}

static void on_listed(void *context, const struct reply *reply) {
    struct picker *picker = picker_find(on_chosen);
    if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
    for (size_t end = offered.len; picker && end > 0; end -= 3)
        menu_add(&picker->menu, offered.item[end - 2], offered.item[end - 1], offered.item[end - 3],
            NULL);
    if (picker)
        picker->empty = "There is no prompt to go back to";
    strv_free(&offered);
}

void rewind_command(const char *words) {
    if (turn_is_running() || shell_is_running() || running) {
        app_toast("/rewind must wait until what is running is over");
        return;
    }
    running = *words != '\0';
    if (!running)
        picker_open("Rewind to before a prompt", on_chosen)->empty = "Looking…";
    link_request(WORDS("job", "rewind", "interface", "true", "arg", words), NO_BYTES,
        running ? on_rewound : on_listed, NULL);
}

bool rewind_is_running(void) {
    return running;
}

void rewind_on_row(const struct strv *row) {
    const char *number = pairs_get(row, "number");
    int64_t edited = pairs_num(row, "edited", 0);
    if (pairs_get(row, "draft"))
        prompt_restore(pairs_get(row, "draft"));
    if (streq(number, "undo")) {
        strv_add_all(&offered, WORDS(number, "Undo the last rewind", ""));
    } else if (number) {
        strv_add(&offered, number);
        strv_adopt(&offered, xasprintf("%s. %s", number, pairs_text(row, "prompt")));
        strv_adopt(&offered,
            edited ? xasprintf("edited %jd file%s", edited, edited == 1 ? "" : "s") : xstrdup(""));
    }
}

static void add_literally(struct buf *markdown, const char *text, const char *end) {
    for (; text < end; text++)
        buf_printf(markdown, ispunct((unsigned char)*text) ? "\\%c" : "%c", *text);
}

/* The two names are of one length, and a space parts them. */
static void add_heading(struct buf *markdown, const char *names, const char *end) {
    const char *name = end - (end - names) / 2;
    bool quoted = *name == '"';
    buf_puts(markdown, quoted ? "\n\n### \"" : "\n\n### ");
    add_literally(markdown, name + quoted + strlen("b/"), end);
    buf_putc(markdown, '\n');
}

static void show_patch(const char *patch) {
    AUTO_BUF struct buf page = { 0 }, fence = { 0 };
    bool in_hunks = false;
    buf_puts(&fence, "```");
    for (const char *at = patch; (at = strstr(at, fence.data));)
        buf_putc(&fence, '`');
    for (const char *line = patch, *end; (end = strchr(line, '\n')); line = end + 1) {
        bool was_in_hunks = in_hunks;
        in_hunks = has_prefix(line, "@@ ") || (in_hunks && strchr(" +-\\", *line));
        if (in_hunks != was_in_hunks)
            buf_printf(&page, "%s%s\n", fence.data, in_hunks ? "diff" : "");
        if (in_hunks) {
            buf_add(&page, line, (size_t)(end + 1 - line));
        } else if (has_prefix(line, FILE_MARK)) {
            add_heading(&page, line + strlen(FILE_MARK), end);
        } else if (!has_prefix(line, "--- ") && !has_prefix(line, "+++ ")) {
            add_literally(&page, line, end);
            buf_puts(&page, "\n\n");
        }
    }
    viewer_open_markdown("Changes", page.data);
}

static void on_patch(void *context, const struct reply *reply) {
    struct buf *patch = context;
    if (reply->state == SERVICE_PART) {
        buf_add(patch, reply->data.data, reply->data.len);
        return;
    }
    if (reply->state == SERVICE_FAILED)
        transcript_notice(NOTICE_ERROR, "%s", reply->data.data);
    else if (patch->len == 0)
        app_toast("No file has changed");
    else
        show_patch(patch->data);
    buf_free(patch);
    free(patch);
}

void rewind_diff(const char *number) {
    link_request(
        WORDS("job", "diff", "arg", number), NO_BYTES, on_patch, xcalloc(1, sizeof(struct buf)));
}
