#include "supervisor/includes.h"

#define OPEN_LIMIT 256
#define GRACE_MS 30000
#define NOTES_LIMIT 4096

enum { PREPARING = CHAN_FIRST_STATE, DECIDING = 2, RUNNING = 4 };

struct call {
    LIST_ENTRY(call) link;
    int64_t id;
    const struct tool *tool;
    const struct kind *kind;
    struct strv arguments;
    struct chan *job;
    struct event *deadline;
    char *subject, *hash; /* as given, or as the job prepared it, with a file's hash */
    struct buf diff, text, image;
    char *image_type;
    const char *outcome;
    bool confined; /* when it was put to the decision */
    bool wants_outside;
    bool held;   /* allowed, and waiting for the checkpoint */
    bool edited; /* and its job is now a language server's */
    struct cell *outside;
};

static void prepare(struct call *call), begin_command(struct call *call),
    begin_access(struct call *call), begin_question(struct call *call),
    begin_plan(struct call *call), begin_memory(struct call *call), allow(struct call *call),
    begin_use(struct call *call);

/* What sets each kind of tool apart. */
static const struct kind {
    void (*begin)(struct call *call); /* once the hooks have let it pass */
    enum action action;
    bool writes;  /* and so waits for the checkpoint */
    bool untimed; /* nothing that it runs can stop its job from keeping time */
    bool detaches;
    const char *audited_as;
} kinds[] = {
    [TOOL_SHELL] = { begin_command, ACTION_BASH, .writes = true, .detaches = true,
        .audited_as = "command" },
    [TOOL_READ] = { prepare, ACTION_READ },
    [TOOL_SEARCH] = { prepare, ACTION_GREP },
    [TOOL_EDIT] = { prepare, ACTION_EDIT, .writes = true, .audited_as = "edit" },
    [TOOL_WEB_FETCH] = { prepare, ACTION_WEB_FETCH },
    [TOOL_WEB_SEARCH] = { prepare, ACTION_WEB_SEARCH },
    [TOOL_ACCESS] = { begin_access },
    [TOOL_ASK] = { begin_question },
    [TOOL_PLAN] = { begin_plan },
    [TOOL_MEMORY] = { begin_memory, .writes = true },
    [TOOL_SUBAGENT] = { allow, .writes = true, .untimed = true, .detaches = true },
    [TOOL_MCP] = { begin_use, ACTION_MCP, .writes = true, .untimed = true, .audited_as = "mcp" },
};

static LIST_HEAD(, call) calls = LIST_HEAD_INITIALIZER(calls);
static struct buf blocked_notes;
static bool may_have_written;

int64_t call_default_timeout_ms(void) {
    const char *seconds = config_get("toolset.bash.timeout_secs");
    return seconds ? (int64_t)(strtod(seconds, NULL) * 1000) : 120000;
}

static void deliver(void *context, const char *unused) {
    struct call *call = context;
    agent_send_result(
        call->id, streq(call->outcome, "done"), &call->text, call->image_type, &call->image);
    LIST_REMOVE(call, link);
    strv_free(&call->arguments);
    event_free(call->deadline);
    buf_free(&call->diff);
    buf_free(&call->text);
    buf_free(&call->image);
    free(call->subject);
    free(call->hash);
    free(call->image_type);
    free(call);
}

static void fire_hook(struct call *call, const char *event, hook_done *done) {
    AUTO_STRV struct strv facts = { 0 };
    pairs_add(&facts, "tool", call->tool->name);
    pairs_add_num(&facts, "call", call->id);
    PAIRS_EACH (name, value, &call->arguments) {
        AUTO_FREE char *input = xasprintf("input.%s", name);
        pairs_add(&facts, input, value);
    }
    pairs_add(&facts, streq(call->outcome, "done") ? "result" : "error", call->text.data);
    hook_fire(event, strv_items(&facts), done, call);
}

/* outcome is done, failed, refused, cancelled or interrupted. */
static void finish(struct call *call, const char *outcome, const char *text) {
    /* Whatever became of the wait for its diagnostics, the edit was made. */
    outcome = call->edited ? "done" : outcome;
    text = call->edited ? "" : text;
    bool done = streq(outcome, "done"), is_file = call->hash && done;
    call->outcome = outcome;
    web_disconnect(call->job);
    chan_free(call->job);
    call->job = NULL;
    cell_free(call->outside, NULL);
    event_del(call->deadline);
    hook_cancel(call);
    approval_withdraw(call);
    access_withdraw(call);
    ui_withdraw(call);

    network_collect_reports();
    buf_printf(&call->text, "%s%s", text, buf_text(&blocked_notes));
    buf_free(&blocked_notes);
    JOURNAL_EVENT(call->id, "call_ended", "outcome", outcome, is_file ? "path" : NULL,
        call->subject, "hash", call->hash);
    if (is_file)
        toolset_note_seen(call->subject, call->hash);
    if (is_file && call->tool->kind == TOOL_EDIT)
        session_add_to_receipt("edited", call->subject);
    chan_send(ui_chan(), SUP_CALL_ENDED, NUM(call->id), TEXT(outcome));
    if (streq(outcome, "cancelled"))
        deliver(call, NULL);
    else
        fire_hook(call,
            done                            ? "PostToolUse"
                : streq(outcome, "refused") ? "PermissionDenied"
                                            : "PostToolUseFailure",
            deliver);
}

/* The job keeps time itself; this is for one that a command has stopped. */
static void on_deadline(evutil_socket_t unused, short what, void *call) {
    finish(call, "interrupted", "The call did not finish in time and was abandoned.");
}

static void set_deadline(struct call *call) {
    int64_t ms = pairs_num(&call->arguments, "timeout", 0);
    ms = (ms > 0 ? MIN(ms, INT32_MAX) : call_default_timeout_ms()) + GRACE_MS;
    if (!call->kind->untimed)
        event_add(call->deadline, &(struct timeval){ .tv_sec = ms / 1000 });
}

static bool start_job(struct call *call, bool inspect_only);
static void decide(struct call *call);

static bool is_on_web(const struct call *call) {
    return call->tool->kind == TOOL_WEB_FETCH || call->tool->kind == TOOL_WEB_SEARCH;
}

static void on_decided(void *context, bool inspect_only, const char *refusal) {
    struct call *call = context;
    if (refusal) {
        finish(call, "refused", refusal);
        return;
    }
    /* A yes to a confined command is none to an unconfined one. */
    if (!call->job && call->confined && !boundary_sandbox()->enabled) {
        decide(call);
        return;
    }
    if ((call->held = call->kind->writes && !inspect_only && !checkpoint_admit()))
        return;
    JOURNAL_EVENT(call->id, "call_started", "tool", call->tool->name, "subject", call->subject,
        call->diff.len ? "diff" : NULL, call->diff.data);
    if (call->kind->audited_as)
        AUDIT(call->kind->audited_as, "subject", call->subject);
    may_have_written |= call->tool->kind == TOOL_SHELL || call->tool->kind == TOOL_EDIT;
    chan_send(ui_chan(), SUP_CALL_STARTED, NUM(call->id), TEXT(call->tool->name),
        TEXT(call->subject), BUF(&call->diff));
    if (is_on_web(call))
        web_connect(call->job, call->tool->name, call->subject);
    else if (call->job)
        chan_send(call->job, SUP_COMMIT);
    else if (!start_job(call, inspect_only))
        return;
    chan_set_state(call->job, RUNNING);
    set_deadline(call);
}

static void allow(struct call *call) {
    on_decided(call, false, NULL);
}

void call_resume_held(void) {
    struct call *call = NULL, *next = NULL;
    LIST_FOREACH_SAFE (call, &calls, link, next)
        if (call->held && call->outcome == NULL)
            allow(call);
}

static void decide(struct call *call) {
    AUTO_FREE char *named = path_normal(
        pairs_text(&call->arguments, call->tool->subject), launch.workspace, launch.home);
    struct request request = { call->kind->action, call->subject, call->hash ? named : NULL,
        boundary_sandbox()->enabled };
    call->confined = request.confined;
    if (request.action == ACTION_MCP)
        mcp_qualify(&request);
    const char *input = pairs_get(&call->arguments, "tool_input");
    approval_seek(&request,
        input ? (struct bytes){ input, strlen(input) }
              : (struct bytes){ call->diff.data, call->diff.len },
        on_decided, call);
}

static bool on_prepared(void *context, struct msg *msg) {
    struct call *call = context;
    xreplace(&call->subject, msg_text(msg));
    call->hash = xstrdup(msg_text(msg));
    struct bytes diff = msg_bytes(msg);
    buf_add(&call->diff, diff.data, diff.len);
    chan_set_state(call->job, DECIDING);
    event_del(call->deadline);
    if (call->subject[0] != '/' || is_on_web(call))
        return false;
    if (call->tool->kind == TOOL_EDIT && toolset_is_stale(call->subject, call->hash))
        finish(call, "failed",
            "The file has changed since you last read it. Read it again before you edit "
            "it.");
    else
        decide(call);
    return true;
}

static bool on_wants_web(void *context, struct msg *msg) {
    struct call *call = context;
    if (!is_on_web(call))
        return false;
    xreplace(&call->subject, msg_text(msg));
    chan_set_state(call->job, DECIDING);
    event_del(call->deadline);
    decide(call);
    return true;
}

static bool on_output(void *context, struct msg *msg) {
    struct call *call = context;
    struct bytes output = msg_bytes(msg);
    chan_send(ui_chan(), SUP_CALL_OUTPUT, NUM(call->id), BYTES(output.data, output.len));
    chan_throttle(call->job, ui_chan());
    return true;
}

void call_report_blocked(const char *what, const char *grant) {
    AUDIT("denial", "subject", what, "grant", grant);
    AUTO_FREE char *note =
        xasprintf("the sandbox blocked %s%s%s", what, *grant ? "; to allow it: " : "", grant);
    if (session_add_to_receipt("blocked", what))
        ui_notice(NOTICE_WARNING, "%s", note);
    if (blocked_notes.len < NOTES_LIMIT && !strstr(buf_text(&blocked_notes), note))
        buf_printf(&blocked_notes, "\n[kigi: %s]", note);
}

bool call_on_blocked(void *context, struct msg *msg) {
    const char *what = msg_text(msg);
    call_report_blocked(what, msg_text(msg));
    return true;
}

static bool on_notice(void *context, struct msg *msg) {
    const char *text = msg_text(msg);
    AUDIT("guard", "detail", text);
    ui_notice(NOTICE_WARNING, "%s", text);
    if (blocked_notes.len < NOTES_LIMIT)
        buf_printf(&blocked_notes, "\n[kigi: %s]", text);
    return true;
}

/* Only a tool with a path comes upon rules. A page or a server could otherwise pose as some. */
static bool on_rules(void *context, struct msg *msg) {
    if (((struct call *)context)->hash == NULL)
        return false;
    agent_send_rules(msg->field[0].bytes.data, msg->field[1].bytes);
    return true;
}

static bool seek_diagnostics(struct call *call);

static bool on_result(void *context, struct msg *msg) {
    struct call *call = context;
    bool succeeded = msg_num(msg) == 0;
    struct bytes text = msg_bytes(msg);
    const char *hash = msg_text(msg);
    if (call->hash && (*hash || call->tool->kind == TOOL_EDIT))
        xreplace(&call->hash, hash);
    call->image_type = xstrdup(msg_text(msg));
    struct bytes image = msg_bytes(msg);
    /* Before the commit, a job may only say why it cannot go on. */
    if (succeeded && chan_state(call->job) != RUNNING)
        return false;
    buf_add(&call->text, text.data, text.len);
    buf_add(&call->image, image.data, image.len);
    if (!succeeded || call->tool->kind != TOOL_EDIT || !seek_diagnostics(call))
        finish(call, succeeded ? "done" : "failed", "");
    return true;
}

/* A command outside the sandbox ends with its call. Without this tool, nobody could see a task. */
static bool may_detach(const struct call *call) {
    return call->kind->detaches && !call->outside &&
        strv_has(toolset_names(), "get_command_or_subagent_output");
}

static bool on_detached(void *context, struct msg *msg) {
    struct call *call = context;
    if (!may_detach(call))
        return false;
    task_adopt(call->id, msg_list(msg), call->job);
    call->job = NULL;
    finish(call, "done", "Running in the background.");
    return true;
}

bool call_detach(const struct strv *words, char **reply) {
    struct call *call = NULL;
    LIST_FOREACH (call, &calls, link)
        if (call->job && may_detach(call)) {
            chan_send(call->job, SUP_DETACH);
            return true;
        }
    return fail(reply, "no command is running that can go on in the background");
}

static void on_job_ended(void *call, const char *cause) {
    AUTO_FREE char *text =
        xasprintf("The call was interrupted, and may have had some of its effect: %s.",
            cause ? cause : "its process was ended");
    finish(call, "interrupted", text);
}

static const struct route routes[] = {
    { JOB_PREPARED, PREPARING, on_prepared },
    { JOB_WANTS_WEB, PREPARING | RUNNING, on_wants_web },
    { JOB_OUTPUT, RUNNING, on_output },
    { JOB_DETACHED, RUNNING, on_detached },
    { JOB_BLOCKED, PREPARING | RUNNING, call_on_blocked },
    { JOB_FILE, RUNNING, on_rules },
    { JOB_NOTICE, PREPARING | RUNNING, on_notice },
    { JOB_RESULT, PREPARING | RUNNING, on_result },
    { 0 },
};
static const struct peer peer = { "a tool", routes, on_job_ended };

static bool on_diagnostics(void *context, struct msg *msg) {
    buf_puts(&((struct call *)context)->text, msg->field[1].bytes.data);
    finish(context, "done", "");
    return true;
}

static bool seek_diagnostics(struct call *call) {
    static const struct route answers[] = { { JOB_RESULT, ANY_STATE, on_diagnostics }, { 0 } };
    static const struct peer server = { "a language server's job", answers, on_job_ended };
    AUTO_FREE char *cause = NULL;
    AUTO_STRV struct strv arguments = { 0 };
    struct job job = { "lsp", &arguments, .peer = &server, .context = call };
    pairs_add(&arguments, "file_path", call->subject);
    pairs_add(&job.options, "edited", "true");
    chan_free(call->job);
    call->job = lsp_start(&job, &cause);
    strv_free(&job.options);
    return call->edited = call->job != NULL;
}

static bool start_job(struct call *call, bool inspect_only) {
    AUTO_FREE char *cause = NULL;
    struct job job = { call->tool->name, &call->arguments, .peer = &peer, .context = call,
        .inspect_only = inspect_only };
    pairs_add_num(&job.options, "timeout_ms", call_default_timeout_ms());
    pairs_add(&job.options, "output_limit", config_get("toolset.bash.output_byte_limit"));
    pairs_add(&job.options, "tasks", may_detach(call) ? "true" : NULL);
    pairs_add(&job.options, "live", ui_can_ask() ? "true" : NULL);
    if (call->tool->kind == TOOL_SEARCH)
        approval_exclusions(pairs_text(&call->arguments, call->tool->subject), &job.options);
    call->job = call->outside ? job_in_cell(&job, call->outside) : job_start(&job, &cause);
    strv_free(&job.options);
    if (call->job == NULL) {
        finish(call, "failed", cause);
        return false;
    }
    set_deadline(call);
    return true;
}

/* Its job says what the call is about, and only then is it decided. */
static void prepare(struct call *call) {
    start_job(call, false);
}

static void on_access_answered(void *call, bool granted, const char *text) {
    finish(call, granted ? "done" : "refused", text);
}

static void begin_access(struct call *call) {
    access_request(&call->arguments, on_access_answered, call);
}

static void begin_plan(struct call *call) {
    plan_ask(pairs_get(&call->arguments, "plan"), on_access_answered, call);
}

static void on_outside_answered(void *context, const char *choice, const char *reason) {
    struct call *call = context;
    AUTO_FREE char *cause = NULL;
    call->outside = outside_open(call->subject, choice, &cause);
    if (call->outside == NULL && cause == NULL)
        fail(&cause, "Refused: %s", *reason ? reason : "the person said no");
    on_decided(call, false, cause);
}

static void begin_command(struct call *call) {
    if (call->wants_outside)
        outside_ask(call->subject, on_outside_answered, call);
    else
        decide(call);
}

static void on_memory_answered(void *call, const char *choice, const char *reason) {
    AUTO_FREE char *refusal = xasprintf("Refused: %s", *reason ? reason : "the person said no");
    on_decided(call, false, streq(choice, "yes") ? NULL : refusal);
}

static void begin_memory(struct call *call) {
    memory_permit(call->tool->name, &call->arguments, on_memory_answered, call);
}

/* A prompt is fetched for the person's slash command; the model has no such tool. */
static void begin_use(struct call *call) {
    if (streq(call->tool->name, "mcp_prompt") && !approval_denies(ACTION_MCP, call->subject))
        allow(call);
    else
        decide(call);
}

static void on_question_answered(void *call, const char *choice, const char *reason) {
    const char *answer = streq(choice, "no") ? reason : choice + 1;
    AUTO_FREE char *text =
        xasprintf(*answer ? "The person answered: %s" : "The person gave no answer.%s", answer);
    finish(call, "done", text);
}

static void begin_question(struct call *call) {
    AUTO_STRV struct strv options = { 0 }, choices = { 0 };
    const char *question = pairs_text(&call->arguments, "question");
    strv_split(&options, pairs_text(&call->arguments, "options"), "\n");
    /* The mark keeps an option from posing as the refusal. */
    STRV_EACH (option, &options) {
        strv_adopt(&choices, xasprintf("=%s", option));
        strv_add(&choices, option);
    }
    ui_ask("question", "The model asks", (struct bytes){ question, strlen(question) },
        strv_items(&choices), on_question_answered, call);
}

static void on_hooks_done(void *context, const char *denial) {
    struct call *call = context;
    if (denial == NULL) {
        call->kind->begin(call);
        return;
    }
    AUTO_FREE char *text = xasprintf("Refused by a hook: %s", denial);
    ui_notice(NOTICE_WARNING, "a hook refused %s: %s", call->tool->name, denial);
    AUDIT("refusal", "subject", call->subject, "reason", text);
    finish(call, "refused", text);
}

bool call_begin(int64_t id, const char *name, const struct strv *arguments) {
    size_t open = 0;
    struct call *call = NULL;
    LIST_FOREACH (call, &calls, link)
        if (call->id == id || ++open == OPEN_LIMIT)
            return false;
    if (id <= 0 || id > JOURNAL_CALL_LIMIT || !toolset_accepts(name, arguments))
        return false;
    call = xcalloc(1, sizeof(*call));
    *call = (struct call){
        .id = id, .tool = tool_find(name), .deadline = evtimer_new(launch.loop, on_deadline, call)
    };
    strv_add_all(&call->arguments, strv_items(arguments));
    /* From here on it is a shell call, so that the shell's hooks see it too. */
    call->wants_outside = call->tool->kind == TOOL_ACCESS && *pairs_text(arguments, "command");
    pairs_add(&call->arguments, "monitor", streq(name, "monitor") ? "true" : NULL);
    if (call->wants_outside || call->tool->kind == TOOL_SHELL)
        call->tool = tool_find("run_terminal_command");
    call->kind = &kinds[call->tool->kind];
    call->subject = xstrdup(pairs_text(arguments, call->tool->subject));
    LIST_INSERT_HEAD(&calls, call, link);
    fire_hook(call, "PreToolUse", on_hooks_done);
    return true;
}

bool call_is_running(void) {
    return !LIST_EMPTY(&calls);
}

void call_cancel_all(void) {
    for (struct call *call; (call = LIST_FIRST(&calls));) {
        hook_cancel(call);
        if (call->outcome)
            deliver(call, NULL);
        else
            finish(call, "cancelled",
                "The person cancelled this call; it may have had some of its effect.");
    }
}

bool call_take_may_have_written(void) {
    bool was = may_have_written;
    may_have_written = task_is_running();
    return was;
}
