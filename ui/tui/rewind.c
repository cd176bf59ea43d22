#include "ui/tui/rewind.h"

#include "ui/tui/app.h"
#include "ui/tui/complete.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/shell.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/picker.h"
#include "ui/tui/view/viewer.h"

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

/* A block for each file, so that its first lines are not taken for changes. */
static void show_patch(const char *patch) {
    AUTO_BUF struct buf page = { 0 }, fence = { 0 };
    bool in_hunk = false;
    buf_puts(&fence, "```");
    for (const char *at = patch; (at = strstr(at, fence.data));)
        buf_putc(&fence, '`');
    for (const char *line = patch, *end; (end = strchr(line, '\n')); line = end + 1) {
        bool heading = has_prefix(line, "diff --git ") || has_prefix(line, "# ");
        int len = (int)(end - line);
        in_hunk = !heading && (in_hunk || has_prefix(line, "@@ "));
        if (heading)
            buf_printf(&page, "%s\n%sdiff\n", page.len ? fence.data : "", fence.data);
        if (has_prefix(line, "diff --git ")) {
            /* The two names are one length, and the second follows a space. */
            const char *name = end - (len - (int)strlen("diff --git ")) / 2;
            bool quoted = *name == '"';
            name += quoted + strlen("b/");
            buf_printf(&page, "▌ %s%.*s\n", quoted ? "\"" : "", (int)(end - name), name);
        } else if (in_hunk || (!has_prefix(line, "--- ") && !has_prefix(line, "+++ "))) {
            buf_printf(&page, "%.*s\n", len, line);
        }
    }
    buf_puts(&page, fence.data);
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
