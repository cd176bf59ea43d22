#include "ui/tui/tasks.h"

#include <sys/param.h>

#include "ui/tui/agents.h"
#include "ui/tui/app.h"
#include "ui/tui/desktop.h"
#include "ui/tui/link.h"
#include "ui/tui/prompt.h"
#include "ui/tui/transcript.h"
#include "ui/tui/turn.h"
#include "ui/tui/view/view.h"
#include "ui/tui/view/viewer.h"

#define ENDED_LIMIT 20
#define MOST_ROWS 10
#define PREVIEW_ROWS 4

struct task {
    struct task *next;
    char *id;
    struct strv facts;  /* of SUP_TASK; a schedule has kind (its rhythm), subject and due */
    struct entry *text; /* its output, as the viewer takes it */
    int64_t started_at, ended_at, lines;
};

struct pane {
    struct view view;
    char *selected; /* an id, since rows come and go */
};

static struct task *tasks; /* newest first */
static bool wants_turn;

#define TASK_EACH(task) for (struct task *task = tasks; task; task = task->next)

static bool is_schedule(const struct task *task) {
    return *task->id == 's';
}

static struct task *find(const char *id) {
    TASK_EACH (task)
        if (streq(task->id, id))
            return task;
    return NULL;
}

static struct task *add(const char *id) {
    struct task *task = xcalloc(1, sizeof(*task));
    *task = (struct task){ tasks, xstrdup(id), .text = xcalloc(1, sizeof(struct entry)),
        .started_at = monotonic_ms() };
    *task->text = (struct entry){ ENTRY_COMMAND, STATE_RUNNING };
    return tasks = task;
}

static void drop(struct task **link) {
    struct task *task = *link;
    *link = task->next;
    free(task->id);
    strv_free(&task->facts);
    entry_free(task->text);
    free(task);
}

/* Not while a view is open, which may be showing one of them. */
static void drop_old(void) {
    size_t ended = 0;
    for (struct task **link = &tasks; *link && !view_top();)
        if ((*link)->ended_at && ++ended > ENDED_LIMIT)
            drop(link);
        else
            link = &(*link)->next;
}

static void note_end(struct task *task, struct bytes result) {
    const char *outcome = pairs_text(&task->facts, "outcome");
    task->ended_at = monotonic_ms();
    task->text->state = streq(outcome, "done") ? STATE_DONE
        : streq(outcome, "stopped")            ? STATE_CANCELLED
                                               : STATE_FAILED;
    if (task->text->state != STATE_CANCELLED)
        desktop_notify("task_complete", task->text->subject);
    if (result.len > 0)
        buf_truncate(&task->text->text, 0);
}

bool tasks_on_message(void *context, struct msg *msg) {
    int64_t call = msg_num(msg);
    AUTO_FREE char *id = xasprintf("t%jd", call);
    const char *event = msg_text(msg);
    const struct strv *facts = msg_list(msg);
    struct bytes text = msg_bytes(msg);
    struct task *task = find(id);
    /* After a rewind, an id is used again. */
    if (task && task->ended_at)
        xreplace(&task->id, "t-");
    task = task && !task->ended_at ? task : add(id);
    PAIRS_EACH (name, value, facts)
        pairs_set(&task->facts, name, value);
    task->text->call = call;
    xreplace(&task->text->subject, pairs_text(&task->facts, "subject"));
    if (streq(event, "output"))
        task->lines = pairs_num(facts, "lines", task->lines + (int64_t)bytes_count_lines(text));
    else if (streq(event, "ended"))
        note_end(task, text);
    transcript_add_output(task->text, text);
    drop_old();
    return true;
}

void tasks_on_schedules(const cJSON *update) {
    for (struct task **link = &tasks; *link;)
        if (is_schedule(*link))
            drop(link);
        else
            link = &(*link)->next;
    JSON_EACH (entry, json_get(update, "entries")) {
        if (*json_text(entry, "id") != 's')
            continue;
        struct task *task = add(json_text(entry, "id"));
        pairs_add(&task->facts, "kind", json_text(entry, "rhythm"));
        pairs_add(&task->facts, "subject", json_text(entry, "prompt"));
        pairs_add_num(&task->facts, "due", MAX(0, json_int(entry, "due", 0)));
        task->lines = json_int(entry, "firings", 0);
    }
}

void tasks_on_wake(const cJSON *update) {
    wants_turn = cJSON_IsTrue(json_get(update, "pending"));
    turn_advance();
}

bool tasks_take_wake(void) {
    bool wanted = wants_turn;
    wants_turn = false;
    return wanted;
}

bool tasks_move_command(void) {
    const struct entry *running = transcript_running();
    if (running && running->call &&
        (running->kind == ENTRY_COMMAND ||
            has_prefix(running->title ? running->title : "", "Subagent ")))
        link_command(WORDS("background"));
    else
        app_toast("The model is running no command");
    return true;
}

void tasks_draw(struct sheet *sheet, int width) {
    int running = 0, scheduled = 0;
    TASK_EACH (task) {
        scheduled += is_schedule(task);
        running += !is_schedule(task) && !task->ended_at;
    }
    if (running + scheduled == 0)
        return;
    struct row *row = sheet_add(sheet);
    if (running)
        row_printf(row, STYLE(INK_CYAN), "%d in the background · ", running);
    if (scheduled)
        row_printf(row, STYLE(INK_CYAN), "%d scheduled · ", scheduled);
    row_puts(row, MUTED, "Ctrl+B or /tasks");
    row_clip(row, width);
}

/* The task in that row: those that are not over come first. NULL past the last. */
static struct task *task_at(int index) {
    for (int over = 0; over < 2; over++)
        TASK_EACH (task)
            if ((task->ended_at != 0) == over && index-- == 0)
                return task;
    return NULL;
}

bool tasks_are_running(void) {
    TASK_EACH (task)
        if (!is_schedule(task) && !task->ended_at)
            return true;
    return false;
}

static int selected_row(const struct pane *pane) {
    for (int i = 0; task_at(i); i++)
        if (streq(task_at(i)->id, pane->selected))
            return i;
    return 0;
}

static void select_row(struct view *view, int index) {
    if (index >= 0 && task_at(index))
        xreplace(&((struct pane *)view)->selected, task_at(index)->id);
}

static void add_duration(struct row *row, int64_t seconds) {
    if (seconds < 60)
        row_printf(row, MUTED, "%jds", MAX(seconds, 0));
    else if (seconds < 3600)
        row_printf(row, MUTED, "%jdm", seconds / 60);
    else
        row_printf(row, MUTED, "%jdh %02jdm", seconds / 3600, seconds / 60 % 60);
}

static void add_badge(struct row *row, const struct task *task) {
    const char *outcome = pairs_get(&task->facts, "outcome");
    row_printf(row, MUTED, " %jd %s%s · ", task->lines, is_schedule(task) ? "run" : "line",
        task->lines == 1 ? "" : "s");
    if (is_schedule(task)) {
        row_puts(row, MUTED, "next in ");
        add_duration(row, pairs_num(&task->facts, "due", 0) - time(NULL));
        return;
    }
    row_printf(row,
        STYLE(!outcome                              ? INK_CYAN
                : task->text->state == STATE_DONE   ? INK_GREEN
                : task->text->state == STATE_FAILED ? INK_RED
                                                    : INK_MUTED),
        "%s ", outcome ? outcome : "running");
    add_duration(row, ((outcome ? task->ended_at : monotonic_ms()) - task->started_at) / 1000);
}

static void draw_task(struct row *row, const struct task *task, bool selected, int width) {
    AUTO_ROW struct row badge = { 0 };
    const char *label = pairs_text(&task->facts, "description");
    label = *label ? label : pairs_text(&task->facts, "subject");
    row_puts(row, STYLE(INK_ACCENT, BOLD), selected ? "› " : "  ");
    row_printf(row, STYLE(INK_TEXT, BOLD), "%-4s ", task->id);
    row_printf(row, MUTED, "%-9.20s ", pairs_text(&task->facts, "kind"));
    row_add(row, PLAIN, label, MIN(strcspn(label, "\n"), (size_t)width * 4));
    add_badge(&badge, task);
    row_justify(row, &badge, width);
}

/* What really runs, which its description may not say, and its last lines. */
static void draw_preview(struct sheet *sheet, const struct task *task, int width) {
    struct bytes text = bytes_in(&task->text->text), line = { 0 };
    const char *subject = pairs_text(&task->facts, "subject");
    struct row *row = sheet_add(sheet);
    row_add(row, MUTED, subject, MIN(strcspn(subject, "\n"), (size_t)width * 4));
    row_clip(row, width);
    for (size_t left = bytes_count_lines(text); bytes_next_line(&text, &line); left--)
        if (left <= PREVIEW_ROWS)
            sheet_text(sheet, FAINT, line, width, WRAP_CLIP);
}

static void draw_pane(struct view *view, struct sheet *sheet, int width, int height) {
    static struct event *clock;
    AUTO_ROW struct row title = { 0 };
    int from = sheet->len, selected = selected_row((struct pane *)view);
    int rows = MAX(1, MIN(MOST_ROWS, height - 2)), top = MAX(0, selected - rows + 1);
    select_row(view, selected);
    for (int i = top; i < top + rows && task_at(i); i++) {
        struct row *row = sheet_add(sheet);
        draw_task(row, task_at(i), i == selected, width - 4);
        row->target = TARGET_CHOICE;
        row->index = i;
    }
    if (tasks == NULL) {
        row_puts(sheet_add(sheet), MUTED, "Nothing runs in the background");
    } else {
        sheet_add(sheet);
        draw_preview(sheet, task_at(selected), width - 4);
    }
    sheet_truncate(sheet, from + MAX(1, height - 2));
    row_puts(&title, STYLE(INK_TEXT, BOLD), "Tasks");
    sheet_box(sheet, from, width, STYLE(INK_ACCENT), &title);
    if (tasks && !task_at(0)->ended_at)
        app_after(&clock, 1000, NULL);
}

static void stop(const struct task *task) {
    if (is_schedule(task))
        link_request(WORDS("agent", "unschedule"), bytes_of(task->id), NULL, NULL);
    else if (!task->ended_at)
        link_command(WORDS("stop-task", task->id + 1));
}

static void take_key(struct view *view, const struct key *key) {
    int selected = selected_row((struct pane *)view);
    const struct task *task = task_at(selected);
    if (key_is(key, "Esc q Ctrl+B Ctrl+C"))
        view_close(view);
    else if (key_is(key, "Up k WheelUp Down j WheelDown"))
        select_row(view, selected + (key_is(key, "Up k WheelUp") ? -1 : 1));
    else if (key_is(key, "Ctrl+G"))
        tasks_move_command();
    else if (task && key_is(key, "x Delete"))
        stop(task);
    else if (task && key_is(key, "Enter") && is_schedule(task))
        viewer_open_markdown(task->id, pairs_text(&task->facts, "subject"));
    else if (task && key_is(key, "Enter") &&
        !(streq(pairs_get(&task->facts, "kind"), "subagent") && agents_open_transcript(task->text)))
        viewer_open_entry(task->text);
}

static void release(struct view *view) {
    free(((struct pane *)view)->selected);
}

void tasks_open_pane(const char *unused) {
    struct pane *pane = xcalloc(1, sizeof(*pane));
    pane->view = (struct view){ draw_pane, take_key, select_row, release,
        "↑↓\tmove\tEnter\tview\tx\tstop\tEsc\tclose" };
    view_open(&pane->view);
}

bool tasks_open_if_no_draft(void) {
    if (!app.in_scrollback && !prompt_is_empty())
        return false;
    tasks_open_pane(NULL);
    return true;
}
