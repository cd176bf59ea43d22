#include "ui/tui/turn.h"

#include <sys/param.h>

#include "ui/tui/app.h"
#include "ui/tui/attach.h"
#include "ui/tui/complete.h"
#include "ui/tui/desktop.h"
#include "ui/tui/link.h"
#include "ui/tui/plan.h"
#include "ui/tui/prompt.h"
#include "ui/tui/rewind.h"
#include "ui/tui/session.h"
#include "ui/tui/settings.h"
#include "ui/tui/shell.h"
#include "ui/tui/tasks.h"
#include "ui/tui/transcript.h"

#define SPINNER_MS 100
#define QUEUE_ROWS 3
#define PROMPT_LIMIT_MIB 32

static struct {
    enum { IDLE, PREPARING, RUNNING } phase;
    bool cancelled, superseded; /* the second, by a message that is to follow at once */
    int64_t started_at;
    char *message; /* until the agent has it */
    struct strv queue, asides, totals;
} turn;

static char *take(struct strv *list, size_t index) {
    char *text = list->item[index];
    memmove(list->item + index, list->item + index + 1, (list->len-- - index) * sizeof(char *));
    return text;
}

static void queue_first(const char *text) {
    struct strv queue = { 0 };
    strv_add(&queue, text);
    strv_add_all(&queue, strv_items(&turn.queue));
    strv_free(&turn.queue);
    turn.queue = queue;
}

/* After a turn that went wrong, nothing more is sent unasked, and nothing typed is lost. */
static void finish(bool carry_on) {
    while (turn.asides.len > 0) {
        AUTO_FREE char *aside = take(&turn.asides, turn.asides.len - 1);
        queue_first(aside);
    }
    for (char *text; !carry_on && !turn.superseded && (text = turn_take_last_queued()); free(text))
        prompt_restore(text);
    if (turn.message)
        prompt_restore(turn.message);
    xreplace(&turn.message, NULL);
    turn.phase = IDLE;
    turn.cancelled = turn.superseded = false;
    turn_advance();
}

static void on_prepared(cJSON *message) {
    AUTO_JSON cJSON *blocks = message;
    AUTO_BUF struct buf text = { 0 };
    json_print(&text, blocks);
    bool too_large = text.len > (size_t)PROMPT_LIMIT_MIB << 20;
    if (too_large)
        transcript_notice(NOTICE_ERROR,
            "the message is over %d MiB; put it in a file, and name that", PROMPT_LIMIT_MIB);
    if (turn.cancelled || too_large) {
        finish(false);
        return;
    }
    turn.phase = RUNNING;
    chan_send(supervisor, UI_PROMPT, BUF(&text));
}

void turn_advance(void) {
    if (turn.phase != IDLE || app.status.len == 0 || shell_is_running() || rewind_is_running())
        return;
    if (turn.queue.len == 0 && tasks_take_wake()) {
        turn.phase = RUNNING;
        turn.started_at = monotonic_ms();
        chan_send(supervisor, UI_PROMPT, BYTES("", 0));
    }
    if (turn.queue.len == 0 || plan_holds_prompt())
        return;
    turn.phase = PREPARING;
    turn.started_at = monotonic_ms();
    turn.message = take(&turn.queue, 0);
    attach_prepare(turn.message, on_prepared);
}

void turn_submit(const char *text) {
    strv_add(&turn.queue, text);
    turn_advance();
}

bool turn_cancel(void) {
    if (turn.phase == IDLE || turn.cancelled)
        return shell_cancel();
    turn.cancelled = true;
    if (turn.phase == RUNNING)
        chan_send(supervisor, UI_CANCEL);
    return true;
}

bool turn_send_now(const char *text) {
    if (text)
        queue_first(text);
    if (turn.phase == IDLE || turn.queue.len == 0)
        return false;
    turn.superseded = true;
    turn_cancel();
    return true;
}

void turn_add_aside(const char *text) {
    if (turn.phase != RUNNING) {
        turn_submit(text);
        return;
    }
    strv_add(&turn.asides, text);
    link_request(WORDS("agent", "aside"), bytes_of(text), NULL, NULL);
}

void turn_note_heard(const char *text) {
    int aside = word_index(strv_items(&turn.asides), text);
    if (aside >= 0 && turn.message == NULL)
        free(take(&turn.asides, (size_t)aside));
    xreplace(&turn.message, NULL);
    session_note_prompt(text);
}

bool turn_is_running(void) {
    return turn.phase != IDLE;
}

bool turn_has_queue(void) {
    return turn.queue.len > 0;
}

char *turn_take_last_queued(void) {
    return turn.queue.len ? take(&turn.queue, turn.queue.len - 1) : NULL;
}

const struct strv *turn_totals(void) {
    return &turn.totals;
}

char *turn_elapsed(void) {
    int seconds = (int)((monotonic_ms() - turn.started_at) / 1000);
    return seconds < 60 ? xasprintf("%ds", seconds)
                        : xasprintf("%dm %02ds", seconds / 60, seconds % 60);
}

static const char *activity(void) {
    const struct entry *running = transcript_running();
    if (turn.cancelled)
        return "Cancelling";
    if (transcript.compacting)
        return "Compacting";
    if (running == NULL)
        return turn.phase == PREPARING ? "Reading attachments" : "Working";
    return running->kind == ENTRY_THOUGHT ? "Thinking"
        : running->kind == ENTRY_ANSWER   ? "Writing"
        : running->kind == ENTRY_COMMAND  ? "Running"
                                          : "Working";
}

static void draw_waiting(
    struct sheet *sheet, const struct strv *list, const char *label, int width) {
    for (size_t i = 0; i < MIN(list->len, QUEUE_ROWS); i++) {
        struct row *row = sheet_add(sheet);
        row_printf(row, MUTED, "↳ %s: ", label);
        row_add(row, PLAIN, list->item[i], MIN(strcspn(list->item[i], "\n"), (size_t)width * 4));
        row_clip(row, width);
    }
    if (list->len > QUEUE_ROWS)
        row_printf(sheet_add(sheet), MUTED, "↳ and %zu more", list->len - QUEUE_ROWS);
}

static int spinner_period(void) {
    return MAX(SPINNER_MS, 1000 / setting_number("pager.animation.fps"));
}

const char *turn_spinner(void) {
    static const char *const spinner[] = { "⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏" };
    return spinner[(size_t)(monotonic_ms() / spinner_period()) % NITEMS(spinner)];
}

void turn_draw(struct sheet *sheet, int width) {
    static struct event *timer;
    if (turn.phase != IDLE || shell_is_running()) {
        AUTO_FREE char *time = turn_elapsed();
        struct row *row = sheet_add(sheet);
        row_printf(row, STYLE(INK_ACCENT), "%s %s…", turn_spinner(), activity());
        row_printf(row, MUTED, " %s", turn.phase != IDLE ? time : "");
        app_after(&timer, spinner_period(), NULL);
    }
    draw_waiting(sheet, &turn.asides, "aside", width);
    draw_waiting(sheet, &turn.queue, "queued", width);
}

static void add_to_totals(const struct strv *spend) {
    for (const char *const *name = WORDS("turns", "rounds", "input_tokens", "cache_read_tokens",
             "output_tokens", "reasoning_tokens", "cost_ticks", "estimated");
         *name; name++) {
        int64_t more =
            MAX(0, MIN(pairs_num(spend, *name, streq(*name, "turns")), INT64_C(1) << 50));
        AUTO_FREE char *sum = xasprintf("%jd", pairs_num(&turn.totals, *name, 0) + more);
        pairs_set(&turn.totals, *name, sum);
    }
}

/* time is NULL for a turn of an earlier run. */
static const struct entry *add_receipt(
    const char *stop, const char *time, const struct strv *facts) {
    const char *const *endings = WORDS("EndTurn", "Done", "Cancelled", "Cancelled", "MaxTokens",
        "Out of output tokens", "MaxTurns", "At the turn limit", "GoalBudget", "Out of budget",
        "Refusal", "Refused by the provider");
    int ending = word_index(endings, stop);
    const char *word = ending >= 0 && ending % 2 == 0 ? endings[ending + 1] : "Failed";
    struct entry *receipt = transcript_add(ENTRY_RECEIPT);
    receipt->title =
        time ? xasprintf("%s %s %s", word, ending == 0 ? "in" : "after", time) : xstrdup(word);
    receipt->state = ending == 0 ? STATE_DONE : ending < 0 ? STATE_FAILED : STATE_CANCELLED;
    strv_add_all(&receipt->facts, strv_items(facts));
    PAIRS_EACH (kind, what, facts)
        buf_printf(&receipt->text, "%-9s %s\n", kind, what);
    return receipt;
}

bool turn_on_begun(void *context, struct msg *msg) {
    if (turn.phase == IDLE) {
        turn.phase = RUNNING;
        turn.started_at = monotonic_ms() - msg_num(msg);
    }
    return true;
}

bool turn_on_end(void *context, struct msg *msg) {
    const char *stop = msg_text(msg), *error = msg_text(msg);
    AUTO_FREE char *time = turn_elapsed();
    add_to_totals(msg_list(msg));
    transcript.compacting = false;
    transcript_settle();
    if (*error)
        transcript_notice(NOTICE_ERROR, "%s", error);
    const struct entry *receipt = add_receipt(stop, time, msg_list(msg));
    if (!turn.cancelled)
        desktop_notify(*error ? "agent_error" : "turn_complete", *error ? error : receipt->title);
    complete_forget_files();
    finish(receipt->state == STATE_DONE && !turn.cancelled);
    return true;
}

bool turn_on_recall(void *context, struct msg *msg) {
    static struct strv facts;
    int64_t call = msg_num(msg);
    struct bytes text = msg_bytes(msg);
    AUTO_JSON cJSON *record = json_parse(text.data, text.len, NULL);
    const char *event = json_text(record, "event");
    if (streq(event, "turn_started")) {
        strv_free(&facts);
    } else if (streq(event, "replay")) {
        transcript_start_over();
        tasks_take_wake(); /* the agent that wanted a turn has gone */
    } else if (streq(event, "rewound")) {
        transcript_notice(NOTICE_INFO, "%s", json_text(record, "note"));
    } else if (streq(event, "receipt")) {
        pairs_add(&facts, json_text(record, "kind"), json_text(record, "what"));
    } else if (streq(event, "call_started")) {
        transcript_start_call(
            call, json_text(record, "subject"), bytes_of(json_text(record, "diff")));
    } else if (streq(event, "call_ended")) {
        transcript_end_call(call, json_text(record, "outcome"));
    } else if (streq(event, "turn_ended")) {
        transcript_settle();
        add_receipt(json_text(record, "stop"), NULL, &facts);
    }
    return true;
}
