#include "supervisor/includes.h"

enum { OPEN_LIMIT = 256, GRACE_MS = 30000 };

/* Once an edit is made, the call's job is a language server's, and DIAGNOSING. */
enum { PREPARING = CHAN_FIRST_STATE, DECIDING = 2, RUNNING = 4, DIAGNOSING = 8 };

static void prepare(struct call *call), decide(struct call *call), allow(struct call *call),
    begin_use(struct call *call);
static bool start_job(struct call *call), seek_diagnostics(struct call *call);

/* What sets each kind of tool apart. */
static const struct call_kind {
    void (*begin)(struct call *call); /* once the hooks have let it pass */
    const char *audited_as;
    enum action action;
    bool writes;  /* and so waits for the checkpoint */
    bool untimed; /* nothing that it runs can stop its job from keeping time */
    bool detaches, on_web;
} kinds[] = {
    [TOOL_SHELL] = { decide, "command", ACTION_BASH, .writes = true, .detaches = true },
    [TOOL_READ] = { prepare, NULL, ACTION_READ },
    [TOOL_SEARCH] = { prepare, NULL, ACTION_GREP },
    [TOOL_EDIT] = { prepare, "edit", ACTION_EDIT, .writes = true },
    [TOOL_WEB_FETCH] = { prepare, NULL, ACTION_WEB_FETCH, .on_web = true },
    [TOOL_WEB_SEARCH] = { prepare, NULL, ACTION_WEB_SEARCH, .on_web = true },
    [TOOL_ACCESS] = { consent_access },
    [TOOL_ASK] = { consent_question },
    [TOOL_PLAN] = { consent_plan },
    [TOOL_MEMORY] = { consent_memory, .writes = true },
    [TOOL_SUBAGENT] = { allow, .writes = true, .untimed = true, .detaches = true },
    [TOOL_MCP] = { begin_use, "mcp", ACTION_MCP, .writes = true, .untimed = true },
};
static const struct call_kind outside = { consent_outside, "command", .writes = true };

static LIST_HEAD(, call) calls = LIST_HEAD_INITIALIZER(calls);
static bool may_have_written;

int64_t call_default_timeout_ms(void) {
    return (int64_t)(strtod(either(config_get("toolset.bash.timeout_secs"), "120"), NULL) * 1000);
}

static void fire_hook(struct call *call, const char *event, hook_done *done, void *context) {
    struct strv *facts = PAIRS("tool", call->tool->name, "call", temp_number(call->id));
    PAIRS_EACH (name, value, &call->arguments)
        pairs_add(facts, temp_text("input.%s", name), value);
    pairs_add(facts, streq(event, "PostToolUse") ? "result" : "error", call->text.data);
    hook_fire(event, facts, done, context);
}

static void on_settled(void *context, const char *unused) {
    chan_send(agent.chan, SUP_SETTLED);
}

static void release(struct call *call) {
    LIST_REMOVE(call, link);
    strv_free(&call->arguments);
    buf_free(&call->diff);
    buf_free(&call->text);
    free(call->approval.grant);
    free(call->subject);
    free(call->hash);
    free(call);
}

void call_finish(struct call *call, const char *outcome, const char *text) {
    /* Whatever became of the wait for its diagnostics, the edit was made. */
    bool edited = call->job && chan_state(call->job) == DIAGNOSING;
    outcome = edited ? "done" : outcome;
    bool done = streq(outcome, "done"), is_file = call->hash && done;
    buf_printf(&call->text, "%s", edited ? "" : text);
    uplink_stop(&call->uplink);
    chan_drop(&call->job);
    cell_free(call->outside, NULL);
    hook_cancel(call);
    ui_withdraw(&call->approval);
    ui_withdraw(call);

    network_collect_reports();
    JOURNAL_EVENT(call->id, "call_ended", "outcome", outcome, is_file ? "path" : NULL,
        call->subject, "hash", call->hash);
    if (is_file)
        toolset_note_seen(call->subject, call->hash);
    if (is_file && call->tool->kind == TOOL_EDIT)
        agent_add_to_receipt("edited", call->subject);
    chan_send(ui.chan, SUP_CALL_ENDED, NUM(call->id), TEXT(outcome));
    chan_send(agent.chan, SUP_RESULT, NUM(call->id), NUM(done), BUF(&call->text),
        TEXT(call->image_type), SPAN(call->image));
    const char *undone = streq(outcome, "refused") ? "PermissionDenied" : "PostToolUseFailure";
    if (!streq(outcome, "cancelled"))
        fire_hook(call, done ? "PostToolUse" : undone, on_settled, &calls);
    release(call);
}

/* The job keeps time itself; this is for one that a command has stopped. */
static void set_deadline(struct call *call) {
    int64_t ms = pairs_num(&call->arguments, "timeout", 0);
    ms = (ms > 0 ? MIN(ms, INT32_MAX) : call_default_timeout_ms()) + GRACE_MS;
    if (call->job && !call->kind->untimed)
        chan_set_deadline(call->job, ms, "it did not finish in time");
}

void call_decided(void *context, const char *refusal) {
    struct call *call = context;
    if (refusal) {
        call_finish(call, "refused", refusal);
        return;
    }
    /* A yes to a confined command is none to an unconfined one. */
    if (!call->job && call->confined && !boundary_now->enabled) {
        decide(call);
        return;
    }
    if ((call->held = call->kind->writes && !call->approval.inspect_only && !checkpoint_admit()))
        return;
    JOURNAL_EVENT(call->id, "call_started", "tool", call->tool->name, "subject", call->subject,
        "diff", call->diff.data);
    if (call->kind->audited_as)
        AUDIT(call->kind->audited_as, "subject", call->subject);
    may_have_written |= call->tool->kind == TOOL_SHELL || call->tool->kind == TOOL_EDIT;
    chan_send(ui.chan, SUP_CALL_STARTED, NUM(call->id), TEXT(call->tool->name), TEXT(call->subject),
        BUF(&call->diff));
    if (call->kind->on_web)
        web_connect(call);
    else if (call->job)
        chan_send(call->job, SUP_COMMIT);
    else if (!start_job(call))
        return;
    chan_set_state(call->job, RUNNING);
    set_deadline(call);
}

static void allow(struct call *call) {
    call_decided(call, NULL);
}

void call_resume_held(void) {
    LIST_EACH (call, call, &calls)
        if (call->held)
            allow(call);
}

static void decide(struct call *call) {
    const char *named = pairs_text(&call->arguments, call->tool->subject);
    call->confined = boundary_now->enabled;
    struct request request = { call->kind->action, call->subject,
        call->hash ? temp_path(named, launch.workspace) : NULL, call->confined };
    if (request.action == ACTION_MCP)
        mcp_qualify(&request);
    const char *input = pairs_get(&call->arguments, "tool_input");
    approval_seek(&call->approval, &request, input ? bytes_of(input) : buf_bytes(&call->diff));
}

/* JOB_WANTS_WEB has a subject alone, and so leaves the hash NULL. */
static bool on_prepared(void *context, struct msg *msg) {
    struct call *call = context;
    const char *subject = msg_text(msg);
    if (msg->type == JOB_WANTS_WEB ? !call->kind->on_web : call->kind->on_web || *subject != '/')
        return false;
    xreplace(&call->subject, subject);
    xreplace(&call->hash, MSG_TEXT(msg, 1));
    buf_add(&call->diff, MSG_TEXT(msg, 2), msg->field[2].bytes.len);
    chan_set_deadline(call->job, 0, NULL);
    if (call->tool->kind == TOOL_EDIT && toolset_is_stale(call->subject, call->hash))
        call_finish(call, "failed",
            "The file has changed since you last read it. Read it again before you edit it.");
    else
        decide(call);
    return true;
}

static void on_output(void *context, struct msg *msg) {
    struct call *call = context;
    chan_send(ui.chan, SUP_CALL_OUTPUT, NUM(call->id), msg->field[0]);
    chan_throttle(call->job, ui.chan);
}

void call_report_blocked(const char *what, const char *grant) {
    AUDIT("denial", "subject", what, "grant", grant);
    const char *note =
        temp_text("the sandbox blocked %s%s%s", what, *grant ? "; to allow it: " : "", grant);
    if (agent_add_to_receipt("blocked", what))
        ui_tell(NOTICE_WARNING, note);
    chan_send(agent.chan, SUP_NOTE, TEXT(note));
}

void call_on_blocked(void *context, struct msg *msg) {
    call_report_blocked(MSG_TEXT(msg, 0), MSG_TEXT(msg, 1));
}

static void on_notice(void *context, struct msg *msg) {
    chan_send(agent.chan, SUP_NOTE, msg->field[0]);
    cell_on_notice(context, msg);
}

/* Only a tool with a path comes upon rules. A page or a server could otherwise pose as some. */
static bool on_rules(void *context, struct msg *msg) {
    const struct call *call = context;
    chan_send(call->hash ? agent.chan : NULL, SUP_RULES, msg->field[0], msg->field[1]);
    return call->hash != NULL;
}

static bool on_result(void *context, struct msg *msg) {
    struct call *call = context;
    bool succeeded = msg_num(msg) == 0;
    struct bytes text = msg_bytes(msg);
    const char *hash = msg_text(msg);
    /* Before the commit, a job may only say why it cannot go on. */
    if (succeeded && chan_state(call->job) != RUNNING)
        return false;
    if (call->hash && (*hash || call->tool->kind == TOOL_EDIT))
        xreplace(&call->hash, hash);
    buf_add(&call->text, text.data, text.len);
    if (succeeded && call->tool->kind == TOOL_EDIT && seek_diagnostics(call))
        return true;
    call->image_type = msg_text(msg);
    call->image = msg_bytes(msg);
    call_finish(call, succeeded ? "done" : "failed", "");
    return true;
}

static void on_diagnostics(void *context, struct msg *msg) {
    buf_puts(&((struct call *)context)->text, MSG_TEXT(msg, 1));
    call_finish(context, "done", "");
}

/* Without this tool, nobody could see a task. */
static bool may_detach(const struct call *call) {
    return call->kind->detaches && strv_has(&toolset, "get_command_or_subagent_output");
}

static bool on_detached(void *context, struct msg *msg) {
    struct call *call = context;
    if (!may_detach(call))
        return false;
    task_adopt(call->id, msg_list(msg), call->job);
    call->job = NULL;
    call_finish(call, "done", "Running in the background.");
    return true;
}

bool call_detach(const struct strv *words) {
    LIST_EACH (call, call, &calls)
        if (call->job && may_detach(call)) {
            chan_send(call->job, SUP_DETACH);
            return true;
        }
    return failure("no command is running that can go on in the background");
}

static void on_job_ended(void *call, const char *cause) {
    const char *text = "The call was interrupted, and may have had some of its effect";
    call_finish(call, "interrupted", temp_text("%s: %s.", text, either(cause, "it was ended")));
}

static const struct route routes[] = {
    { JOB_PREPARED, PREPARING, on_prepared, .next = DECIDING },
    { JOB_WANTS_WEB, PREPARING | RUNNING, on_prepared, .next = DECIDING },
    { JOB_OUTPUT, RUNNING, .take = on_output },
    { JOB_DETACHED, RUNNING, on_detached },
    { JOB_BLOCKED, PREPARING | RUNNING, .take = call_on_blocked },
    { JOB_FILE, RUNNING, on_rules },
    { JOB_NOTICE, PREPARING | RUNNING, .take = on_notice },
    { JOB_RESULT, PREPARING | RUNNING, on_result },
    { JOB_RESULT, DIAGNOSING, .take = on_diagnostics },
    { 0 },
};
static const struct peer peer = { "a tool", routes, on_job_ended };

static bool seek_diagnostics(struct call *call) {
    const struct strv *arguments = PAIRS("file_path", call->subject);
    chan_free(call->job);
    call->job = job_start(&(struct job){ "lsp", arguments, PAIRS("edited", "true"), &peer, call });
    chan_set_state(call->job, DIAGNOSING);
    set_deadline(call);
    return call->job != NULL;
}

static bool start_job(struct call *call) {
    struct strv *options = PAIRS("timeout_ms", temp_number(call_default_timeout_ms()),
        "output_limit", config_get("toolset.bash.output_byte_limit"), "tasks",
        IF_SET(may_detach(call)), "live", IF_SET(ui_can_ask()));
    if (call->tool->kind == TOOL_SEARCH)
        approval_exclusions(pairs_text(&call->arguments, call->tool->subject), options);
    struct job job = { call->tool->name, &call->arguments, options, &peer, call,
        .cell = call->outside, .inspect_only = call->approval.inspect_only };
    if ((call->job = job_start(&job)))
        return true;
    call_finish(call, "failed", last_failure);
    return false;
}

/* Its job says what the call is about, and only then is it decided. */
static void prepare(struct call *call) {
    if (start_job(call))
        set_deadline(call);
}

/* A prompt is fetched for the person's slash command; the model has no such tool. */
static void begin_use(struct call *call) {
    if (streq(call->tool->name, "mcp_prompt") && !approval_denies(ACTION_MCP, call->subject))
        allow(call);
    else
        decide(call);
}

static void on_hooks_done(void *context, const char *denial) {
    struct call *call = context;
    if (denial == NULL) {
        call->kind->begin(call);
        return;
    }
    const char *text = temp_text("Refused by a hook: %s", denial);
    ui_warn("a hook refused %s: %s", call->tool->name, denial);
    AUDIT("refusal", "subject", call->subject, "reason", text);
    call_finish(call, "refused", text);
}

bool call_on_request(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const char *name = msg_text(msg);
    const struct strv *arguments = msg_list(msg);
    size_t open = 0;
    LIST_EACH (call, other, &calls)
        if (other->id == id || ++open == OPEN_LIMIT)
            return false;
    if (id <= 0 || id > JOURNAL_CALL_LIMIT || !toolset_accepts(name, arguments))
        return false;
    struct call *call = xcalloc(1, sizeof(*call));
    *call = (struct call){ .id = id, .tool = tool_find(name), .approval = { call_decided, call } };
    PAIRS_ADD(strv_set(&call->arguments, arguments), "monitor", IF_SET(streq(name, "monitor")));
    /* From here on it is a shell call, so that the shell's hooks see it too. */
    bool wants_outside = call->tool->kind == TOOL_ACCESS && *pairs_text(arguments, "command");
    if (wants_outside || call->tool->kind == TOOL_SHELL)
        call->tool = tool_find("run_terminal_command");
    call->kind = wants_outside ? &outside : &kinds[call->tool->kind];
    call->subject = xstrdup(pairs_text(arguments, call->tool->subject));
    LIST_INSERT_HEAD(&calls, call, link);
    fire_hook(call, "PreToolUse", on_hooks_done, call);
    return true;
}

bool call_is_running(void) {
    return !LIST_EMPTY(&calls);
}

void call_cancel_all(void) {
    hook_cancel(&calls);
    while (call_is_running())
        call_finish(LIST_FIRST(&calls), "cancelled",
            "The person cancelled this call; it may have had some of its effect.");
}

bool call_take_may_have_written(void) {
    bool was = may_have_written;
    may_have_written = task_is_running();
    return was;
}
