#include "ui/tui/view/remember.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/transcript.h"
#include "ui/tui/view/view.h"

static struct draft {
    struct view view;
    char *typed, *reworded; /* the second is "" while the model is at it */
    bool shows_reworded, global;
    int top, page, rows;
} * draft;

static const char *shown(void) {
    return draft->shows_reworded ? draft->reworded : draft->typed;
}

static void draw(struct view *view, struct sheet *sheet, int width, int height) {
    AUTO_SHEET struct sheet rows = { 0 };
    AUTO_ROW struct row title = { 0 };
    int from = sheet->len;
    sheet_text(&rows, *shown() ? PLAIN : MUTED, bytes_of(*shown() ? shown() : "Rewording…"),
        width - 4, WRAP_WORDS);
    draft->rows = rows.len;
    draft->page = MAX(height - 2, 1);
    draft->top = MAX(0, MIN(draft->top, rows.len - draft->page));
    sheet_copy(sheet, &rows, draft->top, draft->top + draft->page);
    row_printf(&title, STYLE(INK_TEXT, BOLD), "Remember this in %s?",
        draft->global ? "every project" : "this project");
    row_printf(&title, MUTED, "%s%s", draft->shows_reworded ? " reworded" : "",
        draft->top + draft->page < rows.len ? " ↓ more" : "");
    sheet_box(sheet, from, width, STYLE(INK_ACCENT), &title);
}

static void on_saved(void *note, const struct reply *reply) {
    const char *text = reply->data.data, *path = strchrnul(text, '/');
    AUTO_FREE char *short_path = app_short_path(path);
    if (reply->state == SERVICE_DONE)
        transcript_notice(NOTICE_INFO, "%.*s%s", (int)(path - text), text, short_path);
    else
        transcript_notice(NOTICE_ERROR, "%s. Not saved: %s", text, (char *)note);
    free(note);
}

static void toggle_wording(void) {
    draft->shows_reworded = !draft->shows_reworded;
    draft->top = 0;
    if (draft->reworded)
        return;
    draft->reworded = xstrdup("");
    link_request(WORDS("agent", "reword"), bytes_of(draft->typed), NULL, NULL);
}

static void take_key(struct view *view, const struct key *key) {
    /* Nothing is saved that the person has not had before their eyes. */
    bool more = draft->top + draft->page < draft->rows;
    if (key_is(key, "Esc Ctrl+C")) {
        view_close(view);
    } else if (key_is(key, "Tab")) {
        toggle_wording();
    } else if (key_is(key, "s")) {
        draft->global = !draft->global;
    } else if (key_is(key, "Up PageUp WheelUp")) {
        draft->top -= draft->page;
    } else if (key_is(key, more ? "Down PageDown WheelDown Enter" : "")) {
        draft->top += draft->page;
    } else if (key_is(key, "Enter") && *shown()) {
        link_request(WORDS("job", "memory_write", "path", draft->global ? "global" : "workspace",
                         "text", shown()),
            NO_BYTES, on_saved, xstrdup(shown()));
        view_close(view);
    }
}

static void release(struct view *view) {
    free(draft->typed);
    free(draft->reworded);
    draft = NULL;
}

static void review(const char *note) {
    if (is_empty(note) || draft)
        return;
    draft = xcalloc(1, sizeof(*draft));
    *draft = (struct draft){ { draw, take_key, NULL, release,
                                 "Enter\tsave\tTab\treword\ts\tscope\tEsc\tdiscard" },
        xstrdup(note), .global = true };
    view_open(&draft->view);
}

void remember_command(const char *note) {
    if (*note)
        review(note);
    else
        view_ask_line("What should kigi remember?", "", "", false, review);
}

void remember_on_reworded(const cJSON *update) {
    const char *text = json_text(update, "text"), *error = json_text(update, "error");
    if (draft == NULL || !streq(draft->reworded, "") ||
        !streq(draft->typed, json_string(update, "note")))
        return;
    text += strspn(text, " \t\r\n");
    xreplace(&draft->reworded, *text ? text : NULL);
    if (*text)
        return;
    draft->shows_reworded = false;
    app_toast("Cannot reword it: %s", *error ? error : "the model wrote nothing");
}
