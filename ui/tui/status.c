#include "ui/tui/status.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/command.h"
#include "ui/tui/complete.h"
#include "ui/tui/plan.h"
#include "ui/tui/prompt.h"
#include "ui/tui/settings.h"
#include "ui/tui/shell.h"
#include "ui/tui/term/tty.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/view.h"

#define CROWDED_PERCENT 80

static void add_boundary(struct row *row, bool brief) {
    const char *network = pairs_text(&app.status, "network"),
               *mode = pairs_text(&app.status, "mode");
    const char *profile = pairs_text(&app.status, "profile"),
               *tier = pairs_text(&app.status, "tier");
    if (app_is_unconfined()) {
        row_puts(row, STYLE(INK_RED, BOLD | INVERSE), " SANDBOX OFF ");
        row_puts(row, STYLE(INK_RED), " net open");
    } else {
        bool weaker = streq(profile, "devbox") || !streq(tier, "full");
        row_printf(
            row, STYLE(weaker ? INK_YELLOW : INK_GREEN), "%s%s", brief ? "" : "sandbox ", profile);
        if (!streq(tier, "full"))
            row_printf(row, STYLE(INK_YELLOW), " (%s)", tier);
        row_puts(row, FAINT, " · ");
        row_printf(row, STYLE(streq(network, "allow") ? INK_YELLOW : INK_MUTED), "net %s", network);
    }
    row_puts(row, FAINT, " · ");
    row_puts(row,
        plan_label()                           ? STYLE(INK_CYAN, BOLD)
            : streq(mode, "default")           ? MUTED
            : streq(mode, "bypassPermissions") ? STYLE(INK_YELLOW, BOLD)
                                               : STYLE(INK_BLUE),
        command_mode_label());
}

static void add_context(struct row *row, bool brief) {
    int64_t window =
        transcript.window ? transcript.window : pairs_num(&app.status, "context_window", 0);
    double percent = MIN((double)transcript.used * 100 / (double)MAX(window, 1), 999);
    AUTO_FREE char *size = app_short_count(window);
    row_puts(row, FAINT, " · ");
    row_printf(row, STYLE(percent >= CROWDED_PERCENT ? INK_YELLOW : INK_MUTED), "%.0f%%%s%s",
        percent, brief ? "" : " of ", brief ? "" : size);
}

/* When room is short the wording gives way first, and then the model's name; never the boundary. */
static void draw_state(struct row *row, int width) {
    AUTO_ROW struct row model = { 0 }, context = { 0 };
    const char *name = pairs_text(&app.status, "model"),
               *effort = pairs_text(&app.status, "effort");
    int room = -1;
    for (int brief = 0; brief < 2 && room < model.len; brief++) {
        row->len = model.len = context.len = 0;
        add_boundary(row, brief);
        add_context(&context, brief);
        row_printf(&model, MUTED, "%s%s%s",
            brief && strrchr(name, '/') ? strrchr(name, '/') + 1 : name, *effort ? " " : "",
            effort);
        room = width - row->len - context.len - 2;
    }
    row_clip(&model, room);
    row_append(&model, &context);
    if (room > 0)
        row_justify(row, &model, width);
}

static const char *current_hints(void) {
    if (view_top())
        return view_top()->hints;
    if (app.setting_up)
        return "";
    if (app.in_scrollback)
        return setting_flag("ui.vim_mode")
            ? "j k\tselect\th l\tfold\tEnter\tview\ty\tcopy\t/\tfind\ti\tprompt"
            : "↑↓\tselect\t←→\tfold\tEnter\tview\tCtrl+Y\tcopy\t/\tfind\tTab\tprompt";
    if (complete_is_open())
        return "↑↓\tmove\tTab\tcomplete\tEsc\tclose";
    if (turn_is_running() && prompt_is_empty() && turn_has_queue())
        return "Esc\tcancel\tEnter\tsend the queue now\t↑\tedit it";
    if (turn_is_running() || shell_is_running())
        return prompt_is_empty() ? "Esc\tcancel"
                                 : "Esc\tcancel\tEnter\tqueue\tEnter twice\tsend now";
    if (prompt_is_empty())
        return app.minimal ? "Shift+Tab\tmode\tCtrl+P\tcommands\tCtrl+X\tkeys"
                           : "Shift+Tab\tmode\tTab\tscrollback\tCtrl+P\tcommands\tCtrl+X\tkeys";
    if (prompt_is_multiline())
        return "Alt+Enter\tsend\tEnter\tnew line\tAlt+E\teditor";
    return tty.has_kitty_keys ? "Enter\tsend\tShift+Enter\tnew line\tAlt+E\teditor"
                              : "Enter\tsend\tAlt+Enter\tnew line\tAlt+E\teditor";
}

static void draw_hints(struct row *row, int width) {
    AUTO_STRV struct strv hints = { 0 };
    strv_split(&hints, current_hints(), "\t");
    PAIRS_EACH (key, effect, &hints) {
        int before = row->len;
        row_printf(row, STYLE(INK_MUTED, BOLD), "%s%s", before ? "   " : "", key);
        row_printf(row, MUTED, " %s", effect);
        row_cut(row, row->len > width ? before : width);
    }
}

void status_draw(struct sheet *sheet, int width) {
    int from = sheet->len;
    struct row *state = sheet_add(sheet);
    if (app.status.len > 0)
        draw_state(state, width - 4);
    else if (!app.setting_up)
        row_puts(state, MUTED, "starting…");
    if (app.toast)
        sheet_text(sheet, STYLE(INK_ACCENT), bytes_of(app.toast), width - 4, WRAP_CLIP);
    else if (!setting_flag("ui.compact_mode") || view_top())
        draw_hints(sheet_add(sheet), width - 4);
    sheet_truncate(sheet, from + 2);
    sheet_indent(sheet, from, PLAIN, "  ", "  ");
}
