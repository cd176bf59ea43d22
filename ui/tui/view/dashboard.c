#include "ui/tui/view/dashboard.h"

#include <sys/param.h>
#include <time.h>

#include "ui/tui/app.h"
#include "ui/tui/link.h"
#include "ui/tui/roster.h"
#include "ui/tui/session.h"
#include "ui/tui/shell.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/outline.h"
#include "ui/tui/view/question.h"
#include "ui/tui/view/view.h"

#define EXCERPT_ROWS 3
#define TEXT_LIMIT (64U << 10)

static struct dashboard {
    struct view view;
    struct editor input, query;
    struct strv keys; /* of the rows in sight, in order */
    char *selected;   /* a key, or NULL for a new session */
    char *excerpt;
    bool searching;
    int top;
} * board;

static bool disabled;
static char *wanted; /* the session to leave for, or NULL for a new one */

static bool is_section(const char *key) {
    return key && has_prefix(key, SECTION_MARK);
}

static bool is_this_session(const struct strv *row) {
    return streq(pairs_get(row, "session"), pairs_get(&app.status, "session"));
}

static void on_peeked(const struct strv *row) {
    if (board && streq(board->selected, pairs_get(row, "key")))
        xreplace(&board->excerpt, pairs_get(row, "excerpt"));
}

/* A draft does not follow the selection, so that it cannot land in the wrong session. */
static void select_key(const char *key) {
    if (board->selected && !streq(board->selected, key))
        editor_set(&board->input, "");
    xreplace(&board->selected, key);
    xreplace(&board->excerpt, NULL);
    if (key && !is_section(key))
        roster_visit(board->selected, ROSTER_LOOK, "", on_peeked);
}

static void arrange(void) {
    strv_free(&board->keys);
    outline_list(buf_text(&board->query.text), &board->keys);
    if (board->selected && !strv_has(&board->keys, board->selected))
        select_key(NULL);
}

static void on_changed(const char *key) {
    arrange();
    if (streq(key, board->selected))
        roster_visit(key, ROSTER_LOOK, "", on_peeked);
}

static void draw_session(struct row *row, const struct strv *session, int width) {
    const struct outline_state *state = outline_state(session);
    const char *title = pairs_get(session, "title"), *activity = pairs_text(session, "activity");
    AUTO_FREE char *place = app_short_path(pairs_text(session, "cwd"));
    AUTO_FREE char *age =
        session_age(&(struct session){ .time = pairs_num(session, "time", 0) / 1000 });
    AUTO_ROW struct row right = { 0 };
    bool urgent = outline_is_waiting(session);
    row_printf(row, STYLE(state->ink), "%s ", state->mark);
    row_puts(row, PLAIN, title ? title : "(untitled)");
    row_puts(row, MUTED, is_this_session(session) ? " (this one)" : "");
    row_clip(row, width * 2 / 5);
    row_pad(row, width * 2 / 5 + 2);
    row_puts(row, urgent ? STYLE(state->ink, BOLD) : MUTED,
        urgent || !*activity ? state->label : activity);
    row_printf(&right, MUTED, " %s · %s",
        strlen(place) > (size_t)width / 5 && strrchr(place, '/') ? strrchr(place, '/') + 1 : place,
        age);
    row_justify(row, &right, width);
}

static void draw_section(struct row *row, const char *key, int width) {
    size_t count = 0;
    for (size_t i = 0; i < roster.len; i++) {
        AUTO_FREE char *section = outline_section(&roster.row[i]);
        count += streq(section, key);
    }
    row_printf(row, STYLE(INK_MUTED, BOLD), "%s %s (%zu)", outline_is_folded(key) ? "▸" : "▾",
        key + strlen(SECTION_MARK), count);
    row_clip(row, width);
}

/* Row 0 is the new session. */
static void draw_list(struct sheet *sheet, int width, int height) {
    int selected = word_index(strv_items(&board->keys), board->selected) + 1,
        count = (int)board->keys.len + 1;
    board->top = MAX(0, MIN(MAX(MIN(board->top, selected), selected - height + 1), count - height));
    for (int i = board->top; i < MIN(count, board->top + height); i++) {
        struct row *row = sheet_add(sheet);
        row_puts(row, STYLE(INK_ACCENT, BOLD), i == selected ? "❯ " : "  ");
        if (i == 0)
            row_puts(row, MUTED, "+ New session");
        else if (is_section(board->keys.item[i - 1]))
            draw_section(row, board->keys.item[i - 1], width);
        else
            draw_session(row, roster_find(board->keys.item[i - 1]), width);
        row->target = TARGET_CHOICE;
        row->index = i;
        sheet_paper(sheet, sheet->len - 1, i == selected ? PAPER_CHOSEN : PAPER_BASE);
    }
}

static void draw_peek(struct sheet *sheet, const struct strv *session, int width) {
    AUTO_SHEET struct sheet text = { 0 };
    bool asks = outline_is_waiting(session);
    struct row *row = sheet_add(sheet);
    if (asks)
        row_puts(row, STYLE(INK_YELLOW), pairs_text(session, "activity"));
    else
        row_printf(row, MUTED, "%s · %s · %s attached", pairs_text(session, "model"),
            pairs_text(session, "mode"), pairs_text(session, "clients"));
    row_clip(row, width);
    sheet_text(&text, PLAIN, bytes_of(board->excerpt ? board->excerpt : ""), width, WRAP_WORDS);
    int first = asks ? 0 : MAX(0, text.len - EXCERPT_ROWS);
    sheet_copy(sheet, &text, first, MIN(text.len, first + EXCERPT_ROWS));
}

static void draw_title(struct row *title) {
    size_t waiting = 0;
    for (size_t i = 0; i < roster.len; i++)
        waiting += outline_is_waiting(&roster.row[i]);
    row_puts(title, STYLE(INK_TEXT, BOLD), "Dashboard");
    row_printf(title, MUTED, " · %zu session%s", roster.len, roster.len == 1 ? "" : "s");
    if (waiting > 0)
        row_printf(title, STYLE(INK_YELLOW), " · %zu waiting for you", waiting);
    if (board->query.text.len > 0)
        row_printf(title, MUTED, " · with \"%s\"", board->query.text.data);
}

static void draw(struct view *view, struct sheet *sheet, int width, int height) {
    AUTO_SHEET struct sheet below = { 0 };
    AUTO_ROW struct row title = { 0 };
    int from = sheet->len;
    arrange();
    if (roster.unsent)
        editor_insert(&board->input, roster.unsent);
    xreplace(&roster.unsent, NULL);
    const struct strv *session = roster_find(board->selected);
    sheet_add(&below);
    if (roster.trouble)
        sheet_text(&below, MUTED, bytes_of(roster.trouble), width - 4, WRAP_WORDS);
    if (session && height > 2 * (EXCERPT_ROWS + 3))
        draw_peek(&below, session, width - 4);
    view_draw_input(board->searching ? &board->query : &board->input, &below, width - 4,
        board->searching ? "Search titles and directories, or s:STATE"
            : session    ? "Reply to this session"
                         : "Give a new session a task");
    int rows = MAX(1, height - 2 - below.len);
    draw_list(sheet, width - 4, rows);
    while (!app.minimal && sheet->len < from + rows)
        sheet_add(sheet);
    sheet_copy(sheet, &below, 0, below.len);
    draw_title(&title);
    sheet_box(sheet, from, width, STYLE(INK_ACCENT), &title);
    view->hints = board->searching    ? "Enter\tkeep the filter\tEsc\tclear it"
        : board->input.text.len       ? "Enter\tsend\tCtrl+S\tsend and open\tEsc\tclear"
        : outline_is_waiting(session) ? "Enter\tanswer it\tCtrl+S\topen\tCtrl+X\tstop\tEsc\tback"
        : session ? "Enter\topen\tCtrl+X\tstop\tCtrl+R\trename\tCtrl+T\tpin\t←\tfold\tEsc\tback"
                  : "↑↓\tmove\tEnter\topen\tCtrl+/\tsearch\tCtrl+G\tgroup\tEsc\tclose";
}

static void leave(void) {
    session_restart(
        wanted ? "attach" : "lead", wanted ? wanted : pairs_text(&app.status, "model"), "");
}

static void close_board(void) {
    if (streq(pairs_get(&app.flags, "command"), "dashboard"))
        session_quit(NULL);
    else
        view_close(&board->view);
}

static void open_session(const struct strv *row) {
    if (row && is_this_session(row)) {
        if (board)
            close_board();
        return;
    }
    xreplace(&wanted, row ? pairs_get(row, pairs_get(row, "session") ? "session" : "key") : NULL);
    if ((turn_is_running() || shell_is_running()) && !pairs_get(&app.flags, "leader"))
        question_confirm("Leave this session?",
            "It is not one of the leader's, so what is running will be cancelled.", "Leave", leave);
    else
        leave();
}

/* The heading of an open section is passed over. */
static void move(int step) {
    int index = word_index(strv_items(&board->keys), board->selected) + step;
    while (index >= 0 && index < (int)board->keys.len && is_section(board->keys.item[index]) &&
        !outline_is_folded(board->keys.item[index]))
        index += step;
    if (index < (int)board->keys.len)
        select_key(index < 0 ? NULL : board->keys.item[index]);
}

static void fold(const struct strv *session) {
    AUTO_FREE char *section = outline_section(session);
    outline_fold(section, true);
    select_key(section);
}

static void unfold(void) {
    outline_fold(board->selected, false);
    arrange();
    move(1);
}

static void submit(bool opens) {
    AUTO_FREE char *text = xstrdup(buf_text(&board->input.text));
    const struct strv *session = roster_find(board->selected);
    bool blank = text[strspn(text, " \t\n")] == '\0';
    if (blank && is_section(board->selected)) {
        unfold();
    } else if (blank && !opens && outline_is_waiting(session)) {
        roster_visit(board->selected, ROSTER_ANSWER,
            pairs_text(session, pairs_get(session, "title") ? "title" : "cwd"), NULL);
    } else if (blank) {
        open_session(session);
    } else if (strlen(text) > TEXT_LIMIT) {
        app_toast("That is over 64 KiB: open the session, and send it there");
    } else {
        roster_visit(
            session ? board->selected : NULL, ROSTER_PROMPT, text, opens ? open_session : NULL);
        editor_set(&board->input, "");
    }
}

static void on_renamed(const char *title) {
    if (!is_empty(title) && board && board->selected)
        roster_visit(board->selected, ROSTER_RENAME, title, NULL);
}

static void step_back(void) {
    if (board->input.text.len > 0)
        editor_set(&board->input, "");
    else if (board->selected)
        select_key(NULL);
    else if (board->query.text.len > 0)
        editor_set(&board->query, "");
    else
        close_board();
}

static void search(const struct key *key) {
    board->searching = !key_is(key, "Enter Esc Ctrl+/ Ctrl+_ Ctrl+C");
    if (board->searching)
        editor_key(&board->query, key);
    else if (!key_is(key, "Enter"))
        editor_set(&board->query, "");
}

static void take_key(struct view *view, const struct key *key) {
    arrange();
    const struct strv *session = roster_find(board->selected);
    if (key_is(key, "Up Down WheelUp WheelDown") && board->input.text.len == 0)
        move(key_is(key, "Up WheelUp") ? -1 : 1);
    else if (board->searching)
        search(key);
    else if (key_is(key, "Enter Ctrl+S"))
        submit(key_is(key, "Ctrl+S"));
    else if (key_is(key, "Esc Ctrl+C"))
        step_back();
    else if (key_is(key, "Ctrl+\\"))
        close_board();
    else if (key_is(key, "Ctrl+/ Ctrl+_"))
        board->searching = true;
    else if (key_is(key, "Ctrl+G"))
        outline_toggle_grouping();
    else if (key_is(key, "Ctrl+T") && session)
        outline_toggle_pin(session);
    else if (key_is(key, "Left") && session && board->input.text.len == 0)
        fold(session);
    else if (key_is(key, "Right") && is_section(board->selected) && board->input.text.len == 0)
        unfold();
    else if (key_is(key, "Ctrl+R") && session)
        view_ask_line("Name the session", "", pairs_text(session, "title"), false, on_renamed);
    else if (key_is(key, "Ctrl+X") && session && app_pressed_again("end that session"))
        roster_visit(board->selected, ROSTER_STOP, "", NULL);
    else
        editor_key(&board->input, key);
}

static void choose(struct view *view, int index) {
    const char *key =
        index > 0 && index <= (int)board->keys.len ? board->keys.item[index - 1] : NULL;
    if (is_section(key))
        outline_fold(key, !outline_is_folded(key));
    else if (streq(key, board->selected))
        open_session(roster_find(key));
    else
        select_key(key);
}

static void release(struct view *view) {
    roster_close();
    editor_free(&board->input);
    editor_free(&board->query);
    strv_free(&board->keys);
    free(board->selected);
    free(board->excerpt);
    board = NULL;
}

void dashboard_configure(const struct strv *settings) {
    disabled = streq(pairs_get(settings, "dashboard.enabled"), "false");
    outline_configure(settings);
}

void dashboard_open(const char *unused) {
    /* `kigi dashboard` has nothing else to show. */
    if (disabled && !streq(pairs_get(&app.flags, "command"), "dashboard")) {
        app_toast("The dashboard is turned off by [dashboard] in config.toml");
        return;
    }
    if (board)
        return;
    board = xcalloc(1, sizeof(*board));
    board->view = (struct view){ draw, take_key, choose, release, "" };
    view_open(&board->view);
    roster_watch(on_changed);
}

void dashboard_detach(const char *unused) {
    if (pairs_get(&app.flags, "leader"))
        chan_send(supervisor, UI_DETACH);
    else
        app_toast("Only a session of `kigi --leader` goes on without its terminal");
}
