#include "ui/tui/frame.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/complete.h"
#include "ui/tui/desktop.h"
#include "ui/tui/mouse.h"
#include "ui/tui/prompt.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/settings.h"
#include "ui/tui/status.h"
#include "ui/tui/tasks.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/view.h"

#define NARROWEST 20
#define LOWEST 8
#define COMPLETION_ROWS 8

static struct sheet last;
static bool shows_plan;

static size_t count_items(const char *wanted) {
    size_t count = 0;
    PAIRS_EACH (status, item, &transcript.plan)
        count += streq(status, wanted);
    return count;
}

/* The whole list if asked for; else, while work goes on, the item in hand. */
static void draw_plan(struct sheet *sheet, int width, int height) {
    size_t done = count_items("completed"), active = count_items("in_progress"),
           all = transcript.plan.len / 2;
    int from = sheet->len;
    if (all == 0 || (!shows_plan && (!turn_is_running() || done == all)))
        return;
    struct row *row = sheet_add(sheet);
    row_puts(row, STYLE(INK_MUTED, BOLD), "To do ");
    if (setting_is("pager.todo.badge_format", "default"))
        row_printf(row, MUTED, "%zu/%zu", done, all);
    else
        row_printf(row, MUTED,
            setting_is("pager.todo.badge_format", "colon") ? "[▶:%zu □:%zu ✓:%zu]"
                                                           : "[%zu ▶, %zu □, %zu ✓]",
            active, all - active - done, done);
    if (!shows_plan && active > 0)
        row_printf(row, MUTED, " · %s", pairs_text(&transcript.plan, "in_progress"));
    row_clip(row, width);
    if (shows_plan)
        entry_render_plan(&transcript.plan, sheet, width, WRAP_CLIP);
    sheet_truncate(sheet, from + height);
}

/* Everything between the conversation and the status, in at most height rows. */
static void draw_controls(struct sheet *sheet, int width, int height) {
    if (view_top()) {
        view_top()->draw(view_top(), sheet, width, height);
        return;
    }
    if (app.setting_up)
        return;
    draw_plan(sheet, width - 4, height / 3);
    tasks_draw(sheet, width - 4);
    turn_draw(sheet, width - 4);
    sheet_truncate(sheet, height / 2);
    sheet_indent(sheet, 0, PLAIN, "  ", "  ");
    /* The list goes on the side where its growing and shrinking leaves the prompt still. */
    AUTO_SHEET struct sheet prompt = { 0 };
    prompt_draw(&prompt, width, MAX(3, height / 2 - 1));
    int room = MIN(COMPLETION_ROWS, height - sheet->len - prompt.len);
    if (room > 0 && !app.minimal)
        complete_draw(sheet, width, room);
    sheet_copy(sheet, &prompt, 0, prompt.len);
    if (room > 0 && app.minimal)
        complete_draw(sheet, width, room);
}

static void draw_above(struct sheet *frame, int height) {
    bool spaced = !setting_flag("ui.compact_mode") && height > 0;
    if (!app.minimal) {
        for (int i = spaced && height > LOWEST
                 ? setting_number("pager.scrollback.layout.outer_vpad")
                 : 0;
             i > 0; i--)
            sheet_add(frame);
        scrollback_draw(frame, tty.width, height - frame->len - spaced);
    } else if (app.status.len > 0 || app.setting_up || view_top()) {
        AUTO_SHEET struct sheet done = { 0 }, live = { 0 };
        scrollback_split(&done, &live, tty.width - 1, false);
        tty_print(&done);
        sheet_copy(frame, &live, live.len - (height - spaced), live.len);
    }
    if (spaced)
        sheet_add(frame);
}

void frame_draw(void) {
    AUTO_SHEET struct sheet controls = { 0 }, status = { 0 };
    sheet_free(&last);
    if (tty.width < NARROWEST || tty.height < LOWEST) {
        sheet_text(&last, MUTED, bytes_of("Too small"), tty.width, WRAP_WORDS);
    } else {
        /* A view sets its hints as it draws, but the status is as high whatever they are. */
        status_draw(&status, tty.width);
        draw_controls(&controls, tty.width, tty.height - status.len);
        status_draw(&controls, tty.width);
        draw_above(&last, tty.height - controls.len);
        sheet_copy(&last, &controls, 0, controls.len);
    }
    while (!app.minimal && last.len < tty.height)
        sheet_add(&last);
    mouse_mark(&last);
    tty_draw(&last);
    desktop_update();
}

const struct sheet *frame_last(void) {
    return &last;
}

static bool opens_minimal(void) {
    const char *alternate = setting_text("pager.terminal.alt_screen");
    if (pairs_get(&app.flags, "minimal") || pairs_get(&app.flags, "fullscreen"))
        return pairs_get(&app.flags, "minimal") != NULL;
    if (setting_is("ui.screen_mode", "minimal") || setting_flag("pager.terminal.minimal"))
        return true;
    return streq(alternate, "auto") ? !tty.has_alternate_screen || getenv("ZELLIJ")
                                    : streq(alternate, "never");
}

void frame_open(void) {
    tty_open(app.minimal = opens_minimal());
    settings_ask_background();
}

void frame_set_minimal(bool minimal) {
    frame_close();
    app.in_scrollback = false;
    transcript_restyle();
    tty_open(app.minimal = minimal);
    app_toast(minimal ? "/fullscreen switches back" : "/minimal switches back");
}

bool frame_toggle_plan(void) {
    shows_plan = !shows_plan;
    if (transcript.plan.len == 0)
        app_toast("The model has made no to-do list");
    return true;
}

void frame_close(void) {
    AUTO_SHEET struct sheet done = { 0 }, live = { 0 };
    if (tty.open && app.minimal) {
        scrollback_split(&done, &live, tty.width - 1, true);
        tty_print(&done);
        tty_draw(&live);
    }
    desktop_clear();
    tty_close();
}
