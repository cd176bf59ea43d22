#include "ui/tui/view/question.h"

#include <event2/event.h>
#include <poll.h>
#include <sys/param.h>
#include <unistd.h>
#include <utf8proc.h>

#include "ui/tui/app.h"
#include "ui/tui/desktop.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/settings.h"
#include "ui/tui/text/diff.h"
#include "ui/tui/text/syntax.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/picker.h"
#include "ui/tui/view/review.h"

/* How long it must have been in sight, and how long the keyboard must then have been still. */
#define GUARD_MS 300
#define TYPING_GUARD_MS 800
#define LEAST_REQUEST_ROWS 3
#define OWN_WORDS "words"
#define TIMEOUT "toolset.ask_user_question.timeout_"

struct question {
    struct view view;
    char *kind, *title;
    struct buf request;
    struct strv choices; /* pairs of id and label */
    void (*confirmed)(void);
    question_answered *relay; /* if it is another session's */
    int selected, top, page;
    struct sheet rows;
    int width;
    bool drawn, armed, explaining;
    int unseen; /* the first row of the request that has not been in sight */
    struct event *guard;
    struct editor reason;
};

static int64_t asked_id;
static struct event *expiry;
static struct view *asked; /* the supervisor's question */

static int count_choices(const struct question *question) {
    return (int)question->choices.len / 2;
}

static void on_guard_over(evutil_socket_t unused, short what, void *context) {
    struct question *question = context;
    struct pollfd keyboard = { STDIN_FILENO, POLLIN, 0 };
    /* However long this process was held up, keys that wait already are not an answer. */
    question->armed = app.lent || poll(&keyboard, 1, 0) == 0;
    if (!question->armed)
        evtimer_add(question->guard, (&(struct timeval){ 0, GUARD_MS * 1000L }));
}

static void guard(struct question *question, int ms) {
    question->armed = false;
    evtimer_add(question->guard, (&(struct timeval){ 0, ms * 1000L }));
}

/* The shell splits no words at these, however they look. */
static void mark_false_spaces(struct row *row) {
    for (int i = 0; i < row->len; i++)
        if (row->cell[i].code != ' ' &&
            utf8proc_category((int32_t)row->cell[i].code) == UTF8PROC_CATEGORY_ZS)
            row_mark(row, i, i + row->cell[i].width, INVERSE);
}

static void lay_out(struct question *question, int width) {
    struct bytes rest = bytes_in(&question->request), line;
    struct sheet *rows = &question->rows;
    struct syntax syntax = syntax_for("sh");
    sheet_free(rows);
    question->unseen = 0;
    if (streq(question->kind, "edit") && bytes_next_line(&rest, &line)) {
        AUTO_FREE char *path = xstrndup(line.data, line.len),
                       *shown = question->relay ? xstrdup(path) : app_short_path(path);
        sheet_text(rows, STYLE(INK_BLUE, BOLD), bytes_of(shown), width, WRAP_ANYWHERE);
        diff_render(rows, rest, width, &(struct diff_look){ path, "…" });
    } else if (streq(question->kind, "command")) {
        /* A line that merely wraps gets no mark, so the two cannot be confused. */
        for (const char *mark = "$ "; bytes_next_line(&rest, &line); mark = "> ") {
            AUTO_ROW struct row row = { 0 };
            int from = rows->len;
            syntax_line(&syntax, &row, line);
            mark_false_spaces(&row);
            sheet_wrap(rows, &row, width - 2, WRAP_ANYWHERE);
            sheet_indent(rows, from, MUTED, mark, "  ");
        }
    } else {
        sheet_text(rows, PLAIN, rest, width, WRAP_WORDS);
    }
}

static void draw_choices(struct question *question, struct sheet *sheet, int width, int height) {
    AUTO_SHEET struct sheet all = { 0 };
    int end = 0;
    for (int i = 0; i < count_choices(question); i++) {
        bool selected = i == question->selected && question->armed;
        AUTO_FREE char *number = xasprintf("%s %d. ", selected ? "❯" : " ", i + 1);
        int from = all.len;
        sheet_text(&all, question->armed ? STYLE(INK_TEXT, selected ? BOLD : 0) : MUTED,
            bytes_of(question->choices.item[2 * i + 1]), width - 6, WRAP_WORDS);
        sheet_indent(&all, from, selected ? STYLE(INK_ACCENT, BOLD) : MUTED, number, "     ");
        sheet_paper(&all, from, selected ? PAPER_CHOSEN : PAPER_BASE);
        for (int row = from; row < all.len; row++) {
            all.row[row].target = TARGET_CHOICE;
            all.row[row].index = i;
        }
        end = i == question->selected ? MIN(all.len, from + height) : end;
    }
    sheet_copy(sheet, &all, end - height, MAX(end, height));
}

static void draw(struct view *view, struct sheet *sheet, int width, int height) {
    struct question *question = (struct question *)view;
    const struct sheet *rows = &question->rows;
    bool from_model = streq(question->kind, "question");
    AUTO_SHEET struct sheet answers = { 0 };
    AUTO_ROW struct row title = { 0 };
    if (!question->drawn)
        guard(question, prompt_is_empty() ? GUARD_MS : TYPING_GUARD_MS);
    question->drawn = true;
    if (question->width != width)
        lay_out(question, width - 4);
    question->width = width;
    if (question->explaining)
        view_draw_input(&question->reason, &answers, width - 4,
            from_model ? "Your answer" : "Why not, or what to do instead");
    else
        draw_choices(
            question, &answers, width - 4, MAX(1, height - 3 - MIN(rows->len, LEAST_REQUEST_ROWS)));

    int from = sheet->len;
    question->page = MAX(1, height - 3 - answers.len);
    question->top = MAX(0, MIN(question->top, rows->len - question->page));
    sheet_copy(sheet, rows, question->top, question->top + question->page);
    if (question->top <= question->unseen)
        question->unseen = MAX(question->unseen, question->top + question->page);
    struct row *between = sheet_add(sheet);
    int below = rows->len - question->top - question->page;
    if (rows->len > question->page)
        row_printf(between, STYLE(INK_YELLOW, below > 0 ? BOLD : 0),
            "%s Rows %d–%d of %d: PgUp and PgDn show the rest", below > 0 ? "↓" : "↑",
            question->top + 1, question->top + question->page, rows->len);
    sheet_copy(sheet, &answers, 0, answers.len);
    row_puts(&title, STYLE(INK_TEXT, BOLD), question->title);
    sheet_box(sheet, from, width,
        STYLE(from_model              ? INK_BLUE
                : app_is_unconfined() ? INK_RED
                                      : INK_YELLOW),
        &title);
    if (!question->armed || question->explaining)
        view->hints = question->explaining ? "Enter\tsend\tEsc\tback" : "";
    else if (view == asked && turn_is_running())
        view->hints = "↑↓\tmove\tEnter\tanswer\tEsc\tno\tCtrl+C\tcancel the turn";
    else if (question->relay)
        view->hints = "↑↓\tmove\tEnter\tanswer\tEsc\tback";
    else
        view->hints = "↑↓\tmove\tEnter\tanswer\tEsc\tno";
}

static void send_answer(const char *choice, const char *reason) {
    chan_send(supervisor, UI_ANSWER, NUM(asked_id), TEXT(choice), TEXT(reason));
    asked = NULL;
}

static void answer(struct question *question, const char *choice, const char *reason) {
    void (*confirmed)(void) = streq(choice, "no") ? NULL : question->confirmed;
    if (&question->view == asked)
        send_answer(choice, reason);
    if (question->relay)
        question->relay(choice, reason);
    view_close(&question->view);
    if (confirmed)
        confirmed();
}

/* So that a task left alone goes on. An approval never expires, nor an answer being written. */
static void on_expired(void) {
    struct question *question = (struct question *)asked;
    if (asked == NULL || asked->draw != draw || !streq(question->kind, "question") ||
        question->explaining)
        return;
    transcript_notice(NOTICE_INFO, "The model's question expired without an answer.");
    answer(question, "no", "");
}

static void choose(struct view *view, int index) {
    struct question *question = (struct question *)view;
    if (!question->armed || index >= count_choices(question))
        return;
    const char *id = question->choices.item[(size_t)index * 2];
    question->selected = index;
    question->explaining = streq(id, OWN_WORDS);
    if (question->explaining)
        return;
    /* A command cannot hide its end below the fold. */
    if (streq(question->kind, "command") && !streq(id, "no") &&
        question->unseen < question->rows.len) {
        question->top = question->unseen;
        app_toast("This is more of the command; answer again once you have seen its end");
    } else {
        answer(question, id, "");
    }
}

static void explain(struct question *question, const struct key *key) {
    if (key_is(key, "Enter"))
        answer(question, "no", buf_text(&question->reason.text));
    else if (key_is(key, "Esc"))
        question->explaining = false;
    else
        editor_key(&question->reason, key);
}

static void take_key(struct view *view, const struct key *key) {
    struct question *question = (struct question *)view;
    int count = count_choices(question);
    if (question->relay && !question->explaining && key_is(key, "Esc Ctrl+C")) {
        question->relay(NULL, "");
        view_close(view);
    } else if (key_is(key, "Ctrl+C")) {
        /* In this order, so that the model does not get to act on a refusal. */
        if (view == asked)
            turn_cancel();
        answer(question, "no", "");
    } else if (!question->armed) {
        /* The person was typing something else, and it goes where it was meant to. */
        if (question->drawn)
            guard(question, TYPING_GUARD_MS);
        if (view->below == NULL)
            prompt_edit(key);
    } else if (key_is(key, "PageUp PageDown WheelUp WheelDown")) {
        int rows = key->kind == KEY_MOUSE ? 2 : question->page;
        question->top = MAX(0, question->top + (key_is(key, "PageUp WheelUp") ? -rows : rows));
    } else if (question->explaining) {
        explain(question, key);
    } else if (key_is(key, "Up Down Tab Shift+Tab")) {
        question->selected =
            (question->selected + count + (key_is(key, "Up Shift+Tab") ? -1 : 1)) % count;
    } else if (key_is(key, "Enter 1 2 3 4 5 6 7 8 9")) {
        choose(view, key_is(key, "Enter") ? question->selected : *key->text - '1');
    } else if (key_is(key, "Esc")) {
        answer(question, "no", "");
    } else if (key->kind == KEY_TEXT && view->below == NULL) {
        /* Someone who has not looked up may well end their sentence with Enter. */
        guard(question, TYPING_GUARD_MS);
        prompt_edit(key);
    }
}

static void release(struct view *view) {
    struct question *question = (struct question *)view;
    event_free(question->guard);
    free(question->kind);
    free(question->title);
    buf_free(&question->request);
    strv_free(&question->choices);
    sheet_free(&question->rows);
    editor_free(&question->reason);
}

static struct question *open_question(const char *kind, const char *title, struct bytes request) {
    struct question *question = xcalloc(1, sizeof(*question));
    *question =
        (struct question){ { draw, take_key, choose, release, "" }, xstrdup(kind), xstrdup(title) };
    question->guard = evtimer_new(app.loop, on_guard_over, question);
    buf_add(&question->request, request.data, request.len);
    view_open(&question->view);
    return question;
}

static void on_provider_chosen(const char *id) {
    send_answer(id ? id : "no", "");
}

static void ask_for_provider(const char *title, const struct strv *choices) {
    struct picker *picker = picker_open(title, on_provider_chosen);
    PAIRS_EACH (id, label, choices) {
        const char *detail = has_prefix(label, id) ? label + strlen(id) : label;
        if (!streq(id, "no"))
            menu_add(&picker->menu, id, detail + strspn(detail, " "), NULL, NULL);
    }
    asked = &picker->view;
}

/* A rule such as Edit(/work/space/file) means the same as Edit(file). The caller frees it. */
static char *without_workspace(const char *label) {
    AUTO_FREE char *opening = xasprintf("(%s/", pairs_text(&app.status, "cwd"));
    const char *at = strchr(label, '(');
    return at && has_prefix(at, opening)
        ? xasprintf("%.*s(%s", (int)(at - label), label, at + strlen(opening))
        : xstrdup(label);
}

bool question_on_ask(void *context, struct msg *msg) {
    if (expiry)
        evtimer_del(expiry);
    asked_id = msg_num(msg);
    const char *kind = msg_text(msg), *title = msg_text(msg);
    struct bytes request = msg_bytes(msg);
    const struct strv *choices = msg_list(msg);
    if (streq(kind, "provider")) {
        ask_for_provider(title, choices);
        return true;
    }
    if (streq(kind, "plan")) {
        asked = review_open(title, request, send_answer);
        desktop_notify("approval_required", title);
        return true;
    }
    struct question *question = open_question(kind, title, request);
    bool from_model = streq(kind, "question");
    PAIRS_EACH (id, label, choices) {
        AUTO_FREE char *shown = streq(kind, "edit") ? without_workspace(label) : xstrdup(label);
        pairs_add(&question->choices, id, from_model && streq(id, "no") ? NULL : shown);
    }
    /* Only the model has a use for a reason. */
    if (turn_is_running())
        pairs_add(&question->choices, OWN_WORDS,
            !from_model                 ? "No, and say why…"
                : question->choices.len ? "Something else…"
                                        : "Write an answer…");
    if (question->choices.len == 0)
        pairs_add(&question->choices, "no", "No");
    for (int i = 0; i < count_choices(question); i++)
        if (streq(question->choices.item[2 * (size_t)i], "no") &&
            setting_is("ui.default_selected_permission", "reject"))
            question->selected = i;
    asked = &question->view;
    if (from_model && setting_flag(TIMEOUT "enabled"))
        app_after(&expiry, setting_number(TIMEOUT "secs") * 1000, on_expired);
    desktop_notify("approval_required", title);
    return true;
}

struct view *question_relay(struct msg *ask, const char *session, question_answered *answered) {
    const char *kind = ask->field[1].bytes.data;
    AUTO_FREE char *title = xasprintf("%.40s: %s", session, ask->field[2].bytes.data);
    struct question *question = open_question(kind, title, ask->field[3].bytes);
    strv_add_all(&question->choices, ask->field[4].words);
    pairs_add(&question->choices, OWN_WORDS,
        streq(kind, "question") ? "Something else…" : "No, and say why…");
    question->relay = answered;
    return &question->view;
}

bool question_on_withdrawn(void *context, struct msg *msg) {
    if (asked && msg_num(msg) == asked_id) {
        view_close(asked);
        asked = NULL;
    }
    return true;
}

static void on_secret(const char *line) {
    chan_send(supervisor, UI_SECRET, TEXT(line));
}

bool question_on_secret(void *context, struct msg *msg) {
    view_ask_line(msg_text(msg), "Paste it here. It is kept in a file that only you can read.", "",
        true, on_secret);
    return true;
}

bool question_is_open(void) {
    return asked != NULL;
}

void question_confirm(
    const char *title, const char *text, const char *yes, void (*confirmed)(void)) {
    struct question *question = open_question("confirm", title, bytes_of(text));
    strv_add_all(&question->choices, WORDS("no", "No", "yes", yes));
    question->confirmed = confirmed;
}
