/* kigi-headless: the front end of `kigi -p`. It sends one prompt and prints the answer. */
#include <inttypes.h>
#include <signal.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/json.h"
#include "lib/log.h"
#include "lib/role.h"
#include "ui/headless/output.h"
#include "ui/headless/progress.h"
#include "ui/headless/prompt.h"

enum { AWAITING_SETUP = CHAN_FIRST_STATE, STARTING = 2, READY = 4, IN_TURN = 8, FINISHED = 16 };

struct run {
    struct chan *supervisor;
    struct strv flags;
    int prompt_file;
    char *session;
    struct output output;
    struct buf message, previous_message;
    struct buf thought;
    size_t settled_thought; /* how much of it belongs to finished replies */
};

static const struct ending {
    const char *stop_reason;
    int status;
    const char *remark;
} endings[] = {
    { "EndTurn", 0, NULL },
    { "MaxTokens", 0,
        "warning: the answer was cut off at the model's output limit (max_completion_tokens)" },
    { "Refusal", 0, "warning: the model declined to answer" },
    { "MaxTurns", 1, "stopped at --max-turns before the task was done; go on with -c" },
    { "GoalBudget", 1, NULL },
    { "Cancelled", 1, "interrupted; go on with -c" },
    { NULL, 1, NULL },
};

/* Prints the result, once, and returns the exit status that it calls for. */
static int finish(
    struct run *run, const char *stop_reason, const char *error, const struct strv *spend) {
    const struct ending *ending = endings;
    while (ending->stop_reason && !streq(ending->stop_reason, stop_reason))
        ending++;
    const struct result result = {
        .stop_reason = stop_reason,
        .error = error,
        .text = buf_text(run->message.len ? &run->message : &run->previous_message),
        .thought = buf_text(&run->thought),
        .session = run->session ? run->session : "",
        .spend = spend,
    };
    chan_set_state(run->supervisor, FINISHED);
    output_result(&run->output, &result);

    AUTO_FREE char *unwritten = run->output.write_error
        ? xasprintf("cannot write to standard output: %s", strerror(run->output.write_error))
        : NULL;
    const char *remark = *error ? error : unwritten ? unwritten : ending->remark;
    if (remark)
        log_to_stderr(remark);
    return *error || unwritten ? 1 : ending->status;
}

static int finish_early(struct run *run, const char *error) {
    return finish(run, *error ? "Error" : "Cancelled", error, &(struct strv){ 0 });
}

/* Work whose report nobody can read is not worth paying for. */
static void stream(struct run *run, const char *type, const char *const *fields) {
    if (run->output.write_error || chan_state(run->supervisor) != IN_TURN)
        return;
    output_event(&run->output, type, fields);
    if (run->output.write_error)
        chan_send(run->supervisor, UI_CANCEL);
}

static void end_message(struct run *run) {
    run->settled_thought = run->thought.len;
    if (run->message.len == 0)
        return;
    progress_remark(buf_text(&run->message));
    buf_free(&run->previous_message);
    run->previous_message = run->message;
    run->message = (struct buf){ 0 };
}

/* A run with a schedule may last for days, so each answer is printed as it comes. */
static void print_answer(struct run *run) {
    if (run->output.format != OUTPUT_PLAIN || run->message.len == 0)
        return;
    output_result(&run->output, &(struct result){ "EndTurn", "", buf_text(&run->message) });
    buf_free(&run->message);
    buf_free(&run->previous_message);
    if (run->output.write_error)
        chan_send(run->supervisor, UI_CANCEL);
}

static bool on_setup(void *context, struct msg *msg) {
    struct run *run = context;
    strv_add_all(&run->flags, strv_items(msg_list(msg)));
    run->prompt_file = msg_fd(msg);
    chan_set_state(run->supervisor, STARTING);
    const char *format = pairs_get(&run->flags, "output-format");
    if (format && !output_choose(&run->output, format)) {
        AUTO_FREE char *error = xasprintf(
            "--output-format: unknown format \"%s\" (plain, json or streaming-json)", format);
        chan_send(run->supervisor, UI_QUIT, NUM(finish_early(run, error)));
    }
    return true;
}

static bool on_status(void *context, struct msg *msg) {
    struct run *run = context;
    const struct strv *status = msg_list(msg);
    xreplace(&run->session, pairs_get(status, "session"));
    if (chan_state(run->supervisor) == STARTING) {
        progress_status(status);
        chan_set_state(run->supervisor, READY);
    }
    return true;
}

static void report_compaction(struct run *run, cJSON *update) {
    const char *status = json_text(update, "status");
    bool automatic = streq(json_string(update, "trigger"), "auto");
    AUTO_FREE char *type = xasprintf("%scompact_%s", automatic ? "auto_" : "", status);
    AUTO_FREE char *remark = streq(status, "completed")
        ? xasprintf("compacted the conversation from about %" PRId64 " to %" PRId64 " tokens",
              json_int(update, "tokensBefore", 0), json_int(update, "tokensAfter", 0))
        : xasprintf("warning: cannot compact the conversation: %s", json_text(update, "error"));
    if (streq(status, "completed"))
        (automatic ? progress_remark : log_to_stderr)(remark);
    else if (streq(status, "failed") && automatic)
        log_to_stderr(remark);
    for (const char *const *name = WORDS("sessionUpdate", "status", "trigger"); *name; name++)
        cJSON_DeleteItemFromObjectCaseSensitive(update, *name);
    output_object(&run->output, type, update);
}

static bool on_display(void *context, struct msg *msg) {
    struct run *run = context;
    struct bytes body = msg_bytes(msg);
    AUTO_JSON cJSON *update = json_parse(body.data, body.len, NULL);
    const char *kind = json_text(update, "sessionUpdate");
    const char *text = json_text(json_get(update, "content"), "text");
    if (streq(kind, "agent_message_chunk") && *text) {
        buf_puts(&run->message, text);
        stream(run, "text", WORDS("data", text));
    } else if (streq(kind, "agent_thought_chunk") && *text) {
        if (run->settled_thought > 0 && run->settled_thought == run->thought.len)
            buf_puts(&run->thought, "\n\n");
        buf_puts(&run->thought, text);
        stream(run, "thought", WORDS("data", text));
    } else if (streq(kind, "tool_call")) {
        end_message(run);
    } else if (streq(kind, "_note")) {
        if (json_get(update, "waiting"))
            print_answer(run);
        end_message(run);
        log_to_stderr(json_text(update, "text"));
        stream(run, "note", WORDS("message", json_text(update, "text")));
    } else if (streq(kind, "_compaction")) {
        report_compaction(run, update);
    }
    return true;
}

static bool on_retry(void *context, struct msg *msg) {
    struct run *run = context;
    const char *why = msg_text(msg);
    buf_free(&run->message);
    buf_truncate(&run->thought, run->settled_thought);
    log_to_stderr(why);
    stream(run, "retry", WORDS("message", why));
    return true;
}

static bool on_notice(void *context, struct msg *msg) {
    const char *prefix = msg_num(msg) == NOTICE_WARNING ? "warning: " : "";
    AUTO_FREE char *notice = xasprintf("%s%s", prefix, msg_text(msg));
    log_to_stderr(notice);
    return true;
}

static bool on_call_started(void *context, struct msg *msg) {
    AUTO_FREE char *id = xasprintf("%" PRId64, msg_num(msg));
    const char *tool = msg_text(msg);
    const char *subject = msg_text(msg);
    end_message(context);
    progress_call_started(id, tool, subject);
    stream(context, "tool_call", WORDS("id", id, "tool", tool, "subject", subject));
    return true;
}

static bool on_call_ended(void *context, struct msg *msg) {
    AUTO_FREE char *id = xasprintf("%" PRId64, msg_num(msg));
    const char *outcome = msg_text(msg);
    progress_call_ended(id, outcome);
    stream(context, "tool_result", WORDS("id", id, "outcome", outcome));
    return true;
}

static bool on_turn_end(void *context, struct msg *msg) {
    struct run *run = context;
    const char *stop_reason = msg_text(msg);
    const char *error = msg_text(msg);
    const struct strv *spend = msg_list(msg);
    int status = finish(run, stop_reason, error, spend);
    progress_receipt(spend, msg_list(msg));
    chan_send(run->supervisor, UI_QUIT, NUM(status));
    return true;
}

static bool on_exit_order(void *context, struct msg *msg) {
    struct run *run = context;
    int status = (int)msg_num(msg);
    const char *error = msg_text(msg);
    if (chan_state(run->supervisor) != FINISHED)
        finish_early(run, error);
    else if (*error)
        log_to_stderr(error);
    exit(status);
}

static bool ignore(void *context, struct msg *msg) {
    return true;
}

static void on_ended(void *context, const char *cause) {
    struct run *run = context;
    if (chan_state(run->supervisor) != FINISHED)
        finish_early(run, cause ? cause : "the supervisor ended without a word");
    exit(1);
}

/* Outside the turn, displays and calls are the history of a resumed session. */
static const struct route routes[] = {
    { SUP_UI_SETUP, AWAITING_SETUP, on_setup },
    { SUP_STATUS, ANY_STATE, on_status },
    { SUP_NOTICE, ANY_STATE, on_notice },
    { SUP_DISPLAY, IN_TURN, on_display },
    { SUP_DISPLAY, ANY_STATE, ignore },
    { SUP_RETRY, ANY_STATE, on_retry },
    { SUP_CALL_STARTED, IN_TURN, on_call_started },
    { SUP_CALL_STARTED, ANY_STATE, ignore },
    { SUP_TASK, ANY_STATE, ignore },
    { SUP_CALL_OUTPUT, ANY_STATE, ignore },
    { SUP_CALL_ENDED, IN_TURN, on_call_ended },
    { SUP_CALL_ENDED, ANY_STATE, ignore },
    { SUP_TURN_END, IN_TURN, on_turn_end },
    { SUP_EXIT, ANY_STATE, on_exit_order },
    { 0 },
};

static void send_prompt(struct run *run) {
    AUTO_BUF struct buf prompt = { 0 };
    AUTO_FREE char *cause = NULL;
    /* The supervisor could not open the file, and is about to say why. */
    if (pairs_get(&run->flags, "prompt-file") && run->prompt_file < 0)
        return;
    if (!prompt_build(run->supervisor, &run->flags, run->prompt_file, &prompt, &cause)) {
        chan_send(run->supervisor, UI_QUIT, NUM(finish_early(run, cause)));
        return;
    }
    while (chan_state(run->supervisor) == STARTING)
        chan_wait(run->supervisor, -1);
    chan_set_state(run->supervisor, IN_TURN);
    chan_send(run->supervisor, UI_PROMPT, BUF(&prompt));
}

int main(void) {
    static const struct peer supervisor = { "the supervisor", routes, on_ended };
    static struct run run;

    role_start("kigi-headless", SIGKILL);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    confine(&(struct confinement){ 0 });
    progress_start();

    run.supervisor = chan_new(ROLE_FD, &supervisor, &run, NULL);
    for (;;) {
        chan_wait(run.supervisor, -1);
        if (chan_state(run.supervisor) & (STARTING | READY))
            send_prompt(&run);
    }
}
