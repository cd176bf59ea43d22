#include "ui/tui/view/review.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/turn.h"

/* Its keys are letters, so the keyboard must have been still for this long before they count. */
#define GUARD_MS 800
#define GUTTER 5

struct line {
    char *text;
    char *comment; /* on the lines from first to this one */
    int first;
};

struct review {
    struct view view;
    char *title;
    struct line *line;
    int count, cursor, anchor; /* the anchor is -1 unless a range is being chosen */
    int top, page;
    enum { READING, COMMENTING, NOTING } focus;
    struct editor comment, notes;
    int64_t armed_at; /* 0 until it has been drawn */
    void (*answered)(const char *choice, const char *words);
};

static bool is_armed(const struct review *review) {
    return review->armed_at && monotonic_ms() >= review->armed_at;
}

static void guard(struct review *review) {
    static struct event *timer;
    review->armed_at = monotonic_ms() + GUARD_MS;
    app_after(&timer, GUARD_MS + 20, NULL);
}

static int first_chosen(const struct review *review) {
    return review->anchor < 0 ? review->cursor : MIN(review->anchor, review->cursor);
}

static int last_chosen(const struct review *review) {
    return MAX(review->anchor, review->cursor);
}

static void add_line(struct sheet *rows, const struct review *review, int index, int width) {
    const struct line *line = &review->line[index];
    AUTO_FREE char *number = xasprintf("%*d ", GUTTER - 1, (index + 1) % 10000);
    int from = rows->len;
    sheet_text(rows, *line->text == '#' ? STYLE(INK_ACCENT, BOLD) : PLAIN, bytes_of(line->text),
        width - GUTTER, WRAP_WORDS);
    if (rows->len == from)
        sheet_add(rows);
    bool chosen = index >= first_chosen(review) && index <= last_chosen(review);
    sheet_indent(rows, from, chosen ? STYLE(INK_ACCENT, INVERSE) : FAINT, number, "     ");
    sheet_paper(rows, from, chosen ? PAPER_CHOSEN : PAPER_BASE);
    from = rows->len;
    if (line->comment)
        sheet_text(
            rows, STYLE(INK_YELLOW), bytes_of(line->comment), width - GUTTER - 2, WRAP_WORDS);
    sheet_indent(rows, from, STYLE(INK_YELLOW), "     ↳ ", "       ");
}

static const char *hints(const struct review *review) {
    if (!is_armed(review))
        return "";
    if (review->focus != READING)
        return review->focus == NOTING ? "Enter\trequest changes\tEsc\tback to the plan"
                                       : "Enter\tkeep the comment\tEsc\tback";
    return "a\tapprove\ts\trequest changes\tc\tcomment\tv\trange\tq\tquit plan";
}

static void draw(struct view *view, struct sheet *sheet, int width, int height) {
    struct review *review = (struct review *)view;
    AUTO_SHEET struct sheet rows = { 0 };
    AUTO_ROW struct row title = { 0 };
    int start = 0, end = 0, from = sheet->len;
    if (review->armed_at == 0)
        guard(review);
    for (int i = 0; i < review->count; i++) {
        start = i == review->cursor ? rows.len : start;
        add_line(&rows, review, i, width - 4);
        end = i == review->cursor ? rows.len : end;
    }
    review->page = MAX(1, height - 4);
    /* The cursor's line is in sight; one taller than the page can be scrolled within. */
    review->top =
        MAX(MIN(review->top, MAX(start, end - review->page)), MIN(start, end - review->page));
    review->top = MAX(0, MIN(review->top, rows.len - review->page));
    sheet_copy(sheet, &rows, review->top, review->top + review->page);
    if (review->count == 0)
        row_puts(sheet_add(sheet), MUTED, "No plan was written.");

    int below = rows.len - review->top - review->page;
    struct row *between = sheet_add(sheet);
    if (below > 0)
        row_printf(between, STYLE(INK_YELLOW, BOLD), "↓ %d more rows", below);
    if (review->focus == COMMENTING)
        view_draw_input(&review->comment, sheet, width - 4, "Your comment on these lines");
    else if (review->focus == NOTING)
        view_draw_input(&review->notes, sheet, width - 4, "What should change");
    else if (review->notes.text.len > 0)
        sheet_text(sheet, STYLE(INK_YELLOW), bytes_in(&review->notes.text), width - 4, WRAP_CLIP);
    sheet_truncate(sheet, from + MAX(1, height - 2));
    row_puts(&title, STYLE(INK_TEXT, BOLD), review->title);
    sheet_box(sheet, from, width, STYLE(INK_BLUE), &title);
    view->hints = hints(review);
}

static void answer(struct review *review, const char *choice) {
    AUTO_BUF struct buf words = { 0 };
    for (int i = 0; i < review->count; i++) {
        const struct line *line = &review->line[i];
        if (line->comment == NULL)
            continue;
        if (line->first == i)
            buf_printf(&words, "On line %d:\n", i + 1);
        else
            buf_printf(&words, "On lines %d-%d:\n", line->first + 1, i + 1);
        for (int quoted = line->first; quoted <= i; quoted++)
            buf_printf(&words, "> %s\n", review->line[quoted].text);
        buf_printf(&words, "%s\n\n", line->comment);
    }
    buf_puts(&words, buf_text(&review->notes.text));
    review->answered(choice, buf_text(&words));
    view_close(&review->view);
}

static void edit(struct review *review, const struct key *key) {
    if (key_is(key, "Esc Tab")) {
        review->focus = READING;
    } else if (!key_is(key, "Enter")) {
        editor_key(review->focus == NOTING ? &review->notes : &review->comment, key);
    } else if (review->focus == NOTING) {
        answer(review, "no");
    } else {
        struct line *line = &review->line[last_chosen(review)];
        xreplace(&line->comment, review->comment.text.len ? review->comment.text.data : NULL);
        line->first = first_chosen(review);
        review->anchor = -1;
        review->focus = READING;
    }
}

static void move(struct review *review, const struct key *key) {
    int page = review->page, all = review->count;
    const struct {
        const char *keys;
        int lines;
    } moves[] = { { "Up k WheelUp", -1 }, { "Down j WheelDown", 1 }, { "PageUp", -page / 2 },
        { "PageDown Space", page / 2 }, { "Home g", -all }, { "End G", all } };
    for (size_t i = 0; i < NITEMS(moves); i++) {
        if (!key_is(key, moves[i].keys))
            continue;
        review->cursor = MAX(0, MIN(review->cursor + moves[i].lines, all - 1));
        if (abs(moves[i].lines) > 1)
            review->top += moves[i].lines;
    }
}

static void take_key(struct view *view, const struct key *key) {
    struct review *review = (struct review *)view;
    if (key_is(key, "Ctrl+C")) {
        turn_cancel();
        answer(review, "no");
    } else if (!is_armed(review)) {
        /* The person was typing something else, and it goes where it was meant to. */
        if (review->armed_at)
            guard(review);
        if (view->below == NULL)
            prompt_edit(key);
    } else if (review->focus != READING) {
        edit(review, key);
    } else if (key_is(key, "a")) {
        answer(review, "off");
    } else if (key_is(key, "q")) {
        /* In this order, so that the model never gets to write. */
        turn_cancel();
        link_command(WORDS("plan", "off"));
        answer(review, "no");
    } else if (key_is(key, "s Tab")) {
        review->focus = NOTING;
    } else if (key_is(key, "c Enter") && review->count > 0) {
        const char *old = review->line[last_chosen(review)].comment;
        editor_set(&review->comment, old ? old : "");
        review->focus = COMMENTING;
    } else if (key_is(key, "v Esc")) {
        review->anchor = review->anchor < 0 && key_is(key, "v") ? review->cursor : -1;
    } else {
        move(review, key);
    }
}

static void release(struct view *view) {
    struct review *review = (struct review *)view;
    for (int i = 0; i < review->count; i++) {
        free(review->line[i].text);
        free(review->line[i].comment);
    }
    free(review->line);
    free(review->title);
    editor_free(&review->comment);
    editor_free(&review->notes);
}

struct view *review_open(
    const char *title, struct bytes plan, void (*answered)(const char *choice, const char *words)) {
    struct review *review = xcalloc(1, sizeof(*review));
    *review = (struct review){ { draw, take_key, NULL, release, "" }, xstrdup(title),
        xcalloc(bytes_count_lines(plan) + 1, sizeof(struct line)), .anchor = -1,
        .answered = answered };
    for (struct bytes text; bytes_next_line(&plan, &text);)
        review->line[review->count++].text = xstrndup(text.data, text.len);
    view_open(&review->view);
    return &review->view;
}
