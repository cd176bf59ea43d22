#include "supervisor/includes.h"

enum { RESTART_LIMIT = 3, CANCEL_GRACE_MS = 5000, RECEIPT_LIMIT = 2000 };
#define AGENTS_FLAGS "max-turns|rules|system-prompt-override|check|subagent|role|spawn.*"

/* A turn is OPENING and CLOSING while its hooks run; the agent takes no part in those. */
enum phase { IDLE = CHAN_FIRST_STATE, OPENING = 2, WORKING = 4, CANCELLING = 8, CLOSING = 16 };

struct child agent;
static struct strv receipt;
static struct {
    enum phase phase;
    int restarts;
    struct buf prompt; /* until the agent has recorded it */
    char *stop, *error;
    struct strv spend;
} turn = { .phase = IDLE };

static void enter(enum phase phase) {
    turn.phase = phase;
    chan_set_state(agent.chan, phase);
    if (agent.chan)
        chan_set_deadline(agent.chan, phase == CANCELLING ? CANCEL_GRACE_MS : 0,
            "kigi-agent did not answer the cancellation");
}

static void on_stop_hooks_done(void *context, const char *unused) {
    enter(IDLE);
    worktree_settle(&turn.spend);
    chan_set_state(ui.chan, UI_IDLE);
    chan_send(ui.chan, SUP_TURN_END, TEXT(turn.stop), TEXT(turn.error), LIST(&turn.spend),
        LIST(&receipt));
    journal_sync();
}

static void on_failure_hooks_done(void *context, const char *unused) {
    hook_fire("Stop", PAIRS("reason", turn.stop), on_stop_hooks_done, &turn);
}

static void on_changes_known(void) {
    JOURNAL_EVENT(0, "turn_ended", "stop", turn.stop);
    if (call_take_may_have_written())
        boundary_report_changes();
    const char *event = *turn.error ? "StopFailure" : "";
    hook_fire(event, PAIRS("error", turn.error), on_failure_hooks_done, &turn);
}

static void end_turn(const char *stop, const char *error, const struct strv *spend) {
    enter(CLOSING);
    call_cancel_all();
    xreplace(&turn.stop, stop);
    xreplace(&turn.error, error);
    strv_set(&turn.spend, spend);
    checkpoint_end_turn(on_changes_known);
}

static bool on_record(void *context, struct msg *msg) {
    int64_t call = msg_num(msg);
    bool recorded = journal_append(RECORD_MODEL, call, msg_bytes(msg));
    if (recorded && call == 0 && turn.phase == WORKING)
        buf_free(&turn.prompt);
    return recorded;
}

static bool on_display(void *context, struct msg *msg) {
    int64_t flags = msg_num(msg);
    if ((flags & DISPLAY_KEEP) && !journal_append(RECORD_DISPLAY, 0, msg_bytes(msg)))
        return false;
    if (flags & DISPLAY_SHOW)
        chan_send(ui.chan, SUP_DISPLAY, msg->field[1]);
    chan_throttle(agent.chan, ui.chan);
    return true;
}

/* A call that crossed with the cancellation never starts. */
static void on_late_call(void *context, struct msg *msg) {
    chan_send(agent.chan, SUP_RESULT, msg->field[0], NUM(0), STRING("Not run."), TEXT(0), NO_BYTES);
}

static void on_remark(void *context, struct msg *msg) {
    if (msg->type == AGENT_RETRY)
        chan_send(ui.chan, SUP_RETRY, msg->field[0]);
    else
        ui_tell(NOTICE_WARNING, msg_text(msg));
    chan_throttle(agent.chan, ui.chan);
}

static void on_compact_hooks(void *context, const char *unused) {
    chan_send(agent.chan, SUP_HOOKS_DONE);
}

static void on_compacting(void *context, struct msg *msg) {
    const struct strv *facts = PAIRS("trigger", MSG_TEXT(msg, 1), "focus", MSG_TEXT(msg, 2));
    hook_fire(msg_num(msg) ? "PostCompact" : "PreCompact", facts, on_compact_hooks, &turn.prompt);
}

static void on_turn_end(void *context, struct msg *msg) {
    end_turn(MSG_TEXT(msg, 0), MSG_TEXT(msg, 1), &msg->list[2]);
}

static void on_ended(void *context, const char *cause) {
    cause = either(cause, "kigi-agent ended unexpectedly");
    fatal_if(++turn.restarts > RESTART_LIMIT, "%s", cause);
    ui_warn("%s; restarting it from the journal", cause);
    chan_send(ui.chan, SUP_RETRY, TEXT(cause));
    agent_stop();
    hook_cancel(&turn.prompt); /* the next agent awaits no compaction's hooks */
    call_cancel_all();
    agent_start();
    if (turn.phase == WORKING)
        chan_send(agent.chan, SUP_PROMPT, BUF(&turn.prompt));
    else if (turn.phase == CANCELLING)
        end_turn("Cancelled", "", NULL);
}

static const struct route routes[] = {
    { AGENT_RECORD, ANY_STATE, on_record },
    { AGENT_DISPLAY, ANY_STATE, on_display },
    { AGENT_WARNING, ANY_STATE, .take = on_remark },
    { AGENT_MODELS, ANY_STATE, .take = model_on_list },
    { AGENT_PICKED, ANY_STATE, model_on_picked },
    { AGENT_STOP_TASK, ANY_STATE, .take = task_on_stop },
    { AGENT_SCHEDULE, ANY_STATE, durable_on_request },
    { AGENT_MEMORY, ANY_STATE, memory_on_request },
    { AGENT_WANTS_SKILLS, ANY_STATE, .take = library_send_skills },
    { AGENT_WANTS_SERVERS, ANY_STATE, .take = mcp_wake },
    { AGENT_CALL, WORKING, call_on_request },
    { AGENT_CALL, CANCELLING, .take = on_late_call },
    { AGENT_RETRY, WORKING | CANCELLING, .take = on_remark },
    { AGENT_COMPACTING, WORKING | CANCELLING, .take = on_compacting },
    { AGENT_TURN_END, WORKING | CANCELLING, .take = on_turn_end },
    { 0 },
};
static const struct peer peer = { "kigi-agent", routes, on_ended };

static void send_setup(void) {
    char date[16];
    strftime(date, sizeof(date), "%F", localtime(&(time_t){ time(NULL) }));
    struct strv *setup = PAIRS("session", journal_id, "cwd", launch.workspace, "date", date,
        "interactive", TRUTH(ui_can_ask() && !launch_flag("subagent")), "compact_percent",
        config_get("session.auto_compact_threshold_percent"), "search_endpoint",
        IF_SET(config_get("toolset.web_search.endpoint")));
    pairs_add_num(setup, "timeout_ms", call_default_timeout_ms());
    PAIRS_EACH (flag, value, launch_pick(AGENTS_FLAGS))
        pairs_set(setup, flag, value);
    pairs_add_each(setup, "tool", &toolset);
    chan_send(agent.chan, SUP_AGENT_SETUP, LIST(setup));
}

void agent_send_rules(const char *path, struct bytes text) {
    chan_send(agent.chan, SUP_RULES, TEXT(path), SPAN(text));
}

void agent_start(void) {
    agent = child_start(&peer, NULL);
    enter(turn.phase);
    send_setup();
    /* The first request waits for the skills. A person's prompt does not, so there they go last. */
    if (!ui_can_ask())
        library_send_skills(NULL, NULL);
    model_connect(agent.chan);
    chan_send(agent.chan, SUP_SANDBOX, LIST(pairs_of_sandbox(boundary_now)));
    memory_tell_agent();
    if (journal_has_conversation())
        journal_read(ARCHIVE_REPLAY);
    task_announce();
    durable_announce();
    mcp_renew(false);
    project_rules(boundary_cell(false), agent_send_rules);
    if (ui_can_ask())
        library_send_skills(NULL, NULL);
}

void agent_stop(void) {
    model_disconnect();
    child_stop(&agent, false);
}

static void on_prompt_hooks_done(void *context, const char *unused) {
    enter(WORKING);
    chan_send(agent.chan, SUP_PROMPT, BUF(&turn.prompt));
    cell_scan_all(CELL_SHARES_TMP);
    checkpoint_begin_turn();
}

void agent_on_prompt(void *context, struct msg *msg) {
    struct bytes blocks = msg_bytes(msg);
    enter(OPENING);
    chan_set_state(ui.chan, UI_BUSY);
    strv_free(&receipt);
    journal_turn++;
    JOURNAL_EVENT(0, "turn_started", "model", model_name());
    cell_scan_all(CELL_ANNEX);
    turn.restarts = 0;
    buf_free(&turn.prompt);
    buf_add(&turn.prompt, blocks.data, blocks.len);
    const char *event = blocks.len > 0 ? "UserPromptSubmit" : "";
    hook_fire(event, PAIRS("prompt", blocks.data), on_prompt_hooks_done, &turn);
}

void agent_cancel(void *context, struct msg *msg) {
    if (turn.phase == OPENING) {
        hook_cancel(&turn);
        end_turn("Cancelled", "", NULL);
    } else if (turn.phase == WORKING) {
        enter(CANCELLING);
        chan_send(agent.chan, SUP_CANCEL);
        call_cancel_all();
    }
}

bool agent_add_to_receipt(const char *kind, const char *what) {
    PAIRS_EACH (name, value, &receipt)
        if ((streq(name, kind) && streq(value, what)) || receipt.len >= RECEIPT_LIMIT)
            return false;
    pairs_add(&receipt, kind, what);
    JOURNAL_EVENT(0, "receipt", "kind", kind, "what", what);
    return true;
}

bool agent_is_busy(void) {
    return turn.phase != IDLE;
}
