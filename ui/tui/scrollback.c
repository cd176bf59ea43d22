#include "ui/tui/scrollback.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/group.h"
#include "ui/tui/settings.h"
#include "ui/tui/transcript.h"

#define PAGER "pager.scrollback."
#define KEPT_LAYOUTS 512
#define REPRINTED_ENTRIES 200

struct place {
    int entry, row;
};

static struct {
    struct place top;
    bool adrift;       /* it does not follow the end */
    int width, height; /* of the text, when it was last drawn */
    int selected, last_in_sight;
    char *sought;
    struct place match;
    struct place printed; /* in minimal mode, how far the terminal has it */
    int printed_width;
    size_t printed_text;
    int layouts;
} view = { .width = 76, .height = 16 };

static const struct sheet *rows_of(int index) {
    view.layouts += transcript.entry[index]->settled_width == 0;
    return entry_rows(transcript.entry[index], view.width);
}

static bool is_before(struct place one, struct place other) {
    return one.entry < other.entry || (one.entry == other.entry && one.row < other.row);
}

/* Stops at the first row, and just past the last. */
static struct place moved(struct place place, int rows) {
    place.row += rows;
    while (place.row < 0 && place.entry > 0)
        place.row += rows_of(--place.entry)->len;
    while (place.entry < transcript.len && place.row >= rows_of(place.entry)->len)
        place.row -= rows_of(place.entry++)->len;
    return (struct place){ place.entry, place.entry < transcript.len ? MAX(place.row, 0) : 0 };
}

static struct place last_page(void) {
    return moved((struct place){ transcript.len, 0 }, -view.height);
}

static void go_to(struct place top) {
    view.adrift = is_before(top, last_page());
    view.top = view.adrift ? top : last_page();
}

void scrollback_scroll(int rows) {
    bool was_adrift = view.adrift;
    go_to(moved(view.adrift ? view.top : last_page(), rows));
    view.adrift |= was_adrift && !setting_flag(PAGER "scroll.follow_by_overscroll");
}

void scrollback_page(int halves) {
    scrollback_scroll(halves * MAX(view.height - 2, 2) / 2);
    if (app.in_scrollback && transcript.len > 0)
        view.selected =
            MIN(moved(view.top, halves < 0 ? 1 : view.height - 1).entry, transcript.len - 1);
}

void scrollback_follow(void) {
    view.adrift = false;
}

void scrollback_start_over(void) {
    view.top = view.match = view.printed = (struct place){ 0 };
    view.selected = view.last_in_sight = 0;
    view.printed_text = 0;
    view.adrift = app.in_scrollback = false;
    xreplace(&view.sought, NULL);
}

static void reveal(int index) {
    struct place start = { index, 0 }, end = { index + 1, 0 };
    /* One row more, for the prompt that is pinned over the first. */
    struct place highest = moved(start, transcript.entry[index]->attached ? -1 : 0),
                 lowest = moved(end, -view.height);
    view.top = view.adrift ? view.top : last_page();
    if (is_before(highest, view.top) || is_before(highest, lowest))
        go_to(highest);
    else if (is_before(view.top, lowest))
        go_to(lowest);
}

void scrollback_select(int index) {
    if (app.minimal || transcript.len == 0)
        return;
    app.in_scrollback = true;
    view.selected = MIN(index < 0 ? view.last_in_sight : index, transcript.len - 1);
}

struct entry *scrollback_selected(void) {
    return transcript.entry[view.selected];
}

void scrollback_step(int direction, int kind) {
    for (int i = view.selected + direction; i >= 0 && i < transcript.len; i += direction) {
        if ((kind < 0 || (int)transcript.entry[i]->kind == kind) && rows_of(i)->len > 0) {
            reveal(view.selected = i);
            return;
        }
    }
    if (direction > 0)
        scrollback_follow();
    else
        reveal(view.selected);
}

void scrollback_fold(struct entry *entry, enum fold fold) {
    struct place top = view.adrift ? view.top : last_page();
    if (!group_split(entry))
        entry->fold = fold;
    group_touch(entry);
    entry_forget(entry);
    go_to(top.entry < view.selected ? top : (struct place){ view.selected, 0 });
}

void scrollback_fold_all(int kind) {
    bool all_open = true;
    for (int i = 0; i < transcript.len; i++)
        all_open &= (kind >= 0 && (int)transcript.entry[i]->kind != kind) ||
            transcript.entry[i]->fold == FOLD_OPEN;
    for (int i = 0; i < transcript.len; i++)
        if (kind < 0 || (int)transcript.entry[i]->kind == kind)
            transcript.entry[i]->fold = all_open ? FOLD_USUAL : FOLD_OPEN;
    transcript_restyle();
    view.top.row = 0;
}

static bool mentions(const struct entry *entry, const char *text) {
    return strcasestr(entry_content(entry), text) ||
        (entry->title && strcasestr(entry->title, text)) ||
        (entry->subject && strcasestr(entry->subject, text));
}

/* The next row of an entry, after from, that shows what is sought; or -1. */
static int find_row(int index, int from, int direction) {
    const struct sheet *rows = rows_of(index);
    for (int row = MIN(from, rows->len) + direction; row >= 0 && row < rows->len; row += direction)
        if (row_find(&rows->row[row], view.sought, false))
            return row;
    return -1;
}

/*
 * Opens an entry if that is what it takes. A match that wrapping has split counts as its first row.
 */
static int find_first_row(int index, int direction) {
    struct entry *entry = transcript.entry[index];
    int from = direction > 0 ? -1 : INT32_MAX;
    if (!mentions(entry, view.sought))
        return -1;
    group_split(entry);
    if (rows_of(index)->len == 0)
        return -1;
    if (find_row(index, from, direction) < 0) {
        entry->fold = FOLD_OPEN;
        entry_forget(entry);
    }
    return MAX(find_row(index, from, direction), 0);
}

bool scrollback_search_again(int direction) {
    if (view.sought == NULL)
        return false;
    struct place at = view.match;
    at.row = at.entry < transcript.len ? find_row(at.entry, at.row, direction) : -1;
    for (int left = transcript.len; at.row < 0 && left > 0; left--) {
        at.entry = (at.entry + direction + transcript.len) % transcript.len;
        at.row = find_first_row(at.entry, direction);
    }
    if (at.row < 0) {
        app_toast("Not found: %s", view.sought);
        return scrollback_end_search();
    }
    view.match = at;
    scrollback_select(at.entry);
    go_to(moved(at, -view.height / 2));
    app_toast("n for an earlier match, N for a later one");
    return true;
}

void scrollback_search(const char *text) {
    xreplace(&view.sought, is_empty(text) || transcript.len == 0 ? NULL : text);
    view.match = (struct place){ app.in_scrollback ? view.selected + 1 : transcript.len, 0 };
    scrollback_search_again(-1);
}

bool scrollback_end_search(void) {
    bool was = view.sought != NULL;
    xreplace(&view.sought, NULL);
    return was;
}

static void add_row(struct sheet *sheet, struct place place, int margin) {
    const struct entry *entry = transcript.entry[place.entry];
    struct row *row = sheet_add(sheet), *source = &entry->rows.row[place.row];
    bool gap = place.row == 0 && source->len == 0;
    row_pad(row, margin - 2);
    row_puts(row, STYLE(INK_ACCENT),
        app.in_scrollback && place.entry == view.selected && !gap ? "▌" : " ");
    row_pad(row, margin);
    row_append(row, source);
    row_cut(row, margin + view.width);
    row_paint(row, margin + 2 * (entry->kind != ENTRY_PROMPT), margin + view.width);
    if (view.sought)
        row_find(row, view.sought, true);
    if (row->target == TARGET_NONE) {
        row->target = TARGET_ENTRY;
        row->index = place.entry;
    }
}

/* While reading back, the prompt that the rows in sight belong to stays at the top. */
static void pin_prompt(struct row *row, int margin) {
    int index = MIN(view.top.entry, transcript.len - 1);
    while (index >= 0 && transcript.entry[index]->kind != ENTRY_PROMPT)
        index--;
    if (index < 0 || index == view.top.entry || !setting_flag(PAGER "display.sticky_headers"))
        return;
    AUTO_SHEET struct sheet line = { 0 };
    sheet_text(&line, MUTED, bytes_in(&transcript.entry[index]->text), view.width - 2, WRAP_CLIP);
    row_free(row);
    *row = (struct row){ .paper = PAPER_PANEL, .target = TARGET_ENTRY, .index = index };
    row_pad(row, margin);
    row_puts(row, STYLE(INK_ACCENT), "❯ ");
    if (line.len > 0)
        row_copy(row, &line.row[0], 0, view.width);
    row_paint(row, margin, margin + view.width);
}

/* In entries, since rows out of sight are not counted. */
static double fraction(struct place place) {
    double within =
        place.entry < transcript.len ? (double)place.row / MAX(rows_of(place.entry)->len, 1) : 0;
    return (place.entry + within) / MAX(transcript.len, 1);
}

static void add_signs(struct row *rows, int width, int margin, struct place end) {
    int size = MAX(1, (int)((fraction(end) - fraction(view.top)) * view.height));
    int start = MIN((int)(fraction(view.top) * view.height), view.height - size);
    struct row *last = &rows[view.height - 1];
    pin_prompt(rows, margin);
    if (end.entry < transcript.len && setting_is(PAGER "scroll.follow_indicator", "center")) {
        row_free(last);
        row_pad(last, width / 2 - 7);
        row_puts(last, STYLE(INK_MUTED, 0, PAPER_PANEL), " ↓ more below ");
    }
    for (int i = 0; i < view.height && setting_flag(PAGER "scrollbar.enabled"); i++) {
        row_pad(&rows[i], width - 1);
        row_puts(&rows[i], i >= start && i < start + size ? MUTED : FAINT,
            i >= start && i < start + size ? "┃" : "│");
    }
}

static void forget_distant_layouts(struct place end) {
    if (view.layouts < KEPT_LAYOUTS + view.height)
        return;
    for (int i = 0; i < transcript.len - view.height; i++)
        if (i < view.top.entry || i > end.entry)
            entry_forget(transcript.entry[i]);
    view.layouts = 0;
}

static int margin_of(const char *setting, int width) {
    return setting_flag("ui.compact_mode") ? 1 : MAX(1, MIN(setting_number(setting), width / 4));
}

void scrollback_draw(struct sheet *sheet, int width, int height) {
    int margin = margin_of(PAGER "layout.outer_hpad_left", width), from = sheet->len,
        old_width = view.width;
    int old_rows =
        view.adrift && view.top.entry < transcript.len ? MAX(rows_of(view.top.entry)->len, 1) : 0;
    if (height <= 0)
        return;
    view.width = width - margin - margin_of(PAGER "layout.outer_hpad_right", width);
    view.height = height;
    /* After a reflow, about the same words are at the top. */
    if (old_rows && old_width != view.width)
        view.top.row = (int)((int64_t)view.top.row * rows_of(view.top.entry)->len / old_rows);
    view.top = moved(view.top, 0);
    if (!view.adrift || is_before(last_page(), view.top))
        view.top = last_page();

    struct place at = view.top;
    for (; sheet->len < from + height && at.entry < transcript.len; at = moved(at, 1)) {
        add_row(sheet, at, margin);
        view.last_in_sight = at.entry;
    }
    while (sheet->len < from + height)
        sheet_add(sheet);
    if (view.adrift && height > 2)
        add_signs(sheet->row + from, width, margin, at);
    forget_distant_layouts(at);
}

/* Rows that were printed at another width cannot be counted on, but the text behind them can. */
static void recount_printed(struct entry *entry) {
    struct entry part = *entry;
    part.rows = (struct sheet){ 0 };
    part.text.len = view.printed_text;
    part.state = STATE_DONE;
    entry_forget(&part);
    view.printed.row = entry_rows(&part, view.width)->len;
    entry_forget(&part);
}

void scrollback_split(struct sheet *done, struct sheet *live, int width, bool all) {
    struct place *printed = &view.printed;
    view.width = width;
    if (printed->entry == 0 && transcript.len > REPRINTED_ENTRIES) {
        printed->entry = transcript.len - REPRINTED_ENTRIES;
        row_printf(
            sheet_add(done), MUTED, "… %d earlier entries: /fullscreen shows them", printed->entry);
    }
    if (printed->row > 0 && view.printed_width != width)
        recount_printed(transcript.entry[printed->entry]);
    view.printed_width = width;
    for (int i = printed->entry; i < transcript.len; i++) {
        struct entry *entry = transcript.entry[i];
        const struct sheet *rows = entry_rows(entry, width);
        int start = 0;
        if (i == printed->entry) {
            /* A prompt's attachments follow it. */
            bool final = all ||
                (entry_is_finished(entry) &&
                    (entry->kind != ENTRY_PROMPT || i + 1 < transcript.len));
            start = MAX(printed->row, final ? rows->len : entry->settled_rows);
            sheet_copy(done, rows, printed->row, start);
            view.printed_text = entry->settled_text;
            *printed = final ? (struct place){ i + 1, 0 } : (struct place){ i, start };
        }
        sheet_copy(live, rows, start, rows->len);
        if (i < printed->entry)
            entry_forget(entry);
    }
}
