#include "ui/tui/mouse.h"

#include <limits.h>
#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/complete.h"
#include "ui/tui/desktop.h"
#include "ui/tui/frame.h"
#include "ui/tui/prompt.h"
#include "ui/tui/scrollback.h"
#include "ui/tui/session.h"
#include "ui/tui/settings.h"
#include "ui/tui/transcript.h"
#include "ui/tui/view/view.h"

struct point {
    int row, column;
};

static struct point pressed, dragged;
static bool is_down, is_dragging;
static const struct view *pressed_over; /* a release counts only on what was pressed */

/* The columns of a row that the drag covers. Returns false if there are none. */
static bool covered(int row, int *start, int *end) {
    bool forward = pressed.row < dragged.row ||
        (pressed.row == dragged.row && pressed.column < dragged.column);
    struct point first = forward ? pressed : dragged, last = forward ? dragged : pressed;
    *start = row == first.row ? first.column : 0;
    *end = row == last.row ? last.column + 1 : INT_MAX;
    return is_dragging && row >= first.row && row <= last.row;
}

void mouse_mark(struct sheet *frame) {
    for (int row = 0, start = 0, end = 0; row < frame->len; row++)
        if (covered(row, &start, &end))
            row_mark(&frame->row[row], start, end, INVERSE);
}

static bool is_decoration(const struct cell *cell) {
    return cell->code == ' ' || cell->code == U'│' || cell->code == U'┃' || cell->code == U'▌';
}

/* Leaves out the margin that all the rows share, the borders and the scrollbar. */
static void copy_dragged(const struct sheet *frame) {
    AUTO_BUF struct buf text = { 0 };
    int margin = INT_MAX, start = 0, end = 0;
    for (int i = 0; i < frame->len; i++) {
        int indent = 0;
        while (indent < frame->row[i].len && is_decoration(&frame->row[i].cell[indent]))
            indent++;
        if (covered(i, &start, &end) && indent < frame->row[i].len)
            margin = MIN(margin, indent);
    }
    for (int i = 0; i < frame->len; i++) {
        const struct row *row = &frame->row[i];
        if (!covered(i, &start, &end))
            continue;
        for (end = MIN(end, row->len); end > 0 && is_decoration(&row->cell[end - 1]);)
            end--;
        buf_puts(&text, text.len ? "\n" : "");
        row_text(&text, row, MAX(start, margin), end);
    }
    desktop_copy(buf_text(&text));
}

static void click(const struct row *row) {
    struct view *view = view_top();
    if (view) {
        if (row->target == TARGET_CHOICE && view->choose)
            view->choose(view, row->index);
    } else if (row->target == TARGET_CHOICE && complete_is_open()) {
        complete_select(row->index);
        prompt_claim(&(struct key){ KEY_NAMED, "Enter", "" });
    } else if (row->target == TARGET_SESSION && session_recent((size_t)row->index)) {
        session_resume(session_recent((size_t)row->index)->id);
    } else if (row->target == TARGET_ENTRY) {
        struct entry *entry = transcript.entry[row->index];
        if (app.in_scrollback && entry == scrollback_selected())
            scrollback_fold(entry, entry->fold == FOLD_OPEN ? FOLD_USUAL : FOLD_OPEN);
        complete_dismiss();
        scrollback_select(row->index);
    } else if (row->target == TARGET_PROMPT) {
        app.in_scrollback = false;
    }
}

/* A speed of 1 is a tenth of the usual 50, and 100 is six times it. Fractions of a row add up. */
static int rows_for_notch(void) {
    static int hundredths;
    int speed = setting_number("ui.scroll_speed");
    hundredths %= 100;
    hundredths += setting_number("ui.scroll_lines") *
        (speed < 50 ? 10 + (speed - 1) * 90 / 49 : 100 + (speed - 50) * 10);
    return hundredths / 100;
}

static void turn_wheel(const struct key *key, const struct row *row) {
    bool up = key_is(key, "WheelUp") != setting_flag("ui.invert_scroll");
    struct key wheel = { KEY_MOUSE, up ? "WheelUp" : "WheelDown", "" };
    if (view_top() && row->target != TARGET_ENTRY)
        view_top()->key(view_top(), &wheel);
    else if (row->target != TARGET_CHOICE || !prompt_claim(&wheel))
        scrollback_scroll(rows_for_notch() * (up ? -1 : 1));
}

void mouse_dispatch(const struct key *key) {
    const struct sheet *frame = frame_last();
    struct point at = { key->row, MAX(key->column, 0) };
    const struct row *row =
        at.row >= 0 && at.row < frame->len ? &frame->row[at.row] : &(struct row){ 0 };
    if (key_is(key, "WheelUp WheelDown")) {
        turn_wheel(key, row);
    } else if (key_is(key, "MiddleClick") && !view_top() && !app.setting_up) {
        prompt_paste_from("primary");
    } else if (key_is(key, "Click")) {
        pressed = at;
        pressed_over = view_top();
        is_down = true;
    } else if (key_is(key, "Drag") && is_down) {
        dragged = at;
        is_dragging = true;
    } else if (key_is(key, "Release") && is_down) {
        if (is_dragging)
            copy_dragged(frame);
        else if (pressed_over == view_top())
            click(row);
        is_down = is_dragging = false;
    }
}
