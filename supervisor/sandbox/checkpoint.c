#include "supervisor/includes.h"

/* The model's request goes out first. */
#define DELAY_US 25000

static struct {
    struct cell *cell;
    struct chan *job;
    char *tree; /* at the turn's start */
    bool due, written;
    void (*ended)(void);
} checkpoint;

struct chan *checkpoint_start_job(struct job *job) {
    const char *session = temp_real(either(journal_path(""), ""));
    struct sandbox *sandbox = temp_sandbox(boundary_now);
    pairs_add(&sandbox->settings, "checkpoints", session);
    if (!cell_matches(checkpoint.cell, sandbox)) {
        cell_free(checkpoint.cell, NULL);
        checkpoint.cell = cell_new(sandbox, CELL_OFFLINE | CELL_CHECKPOINTS, NULL);
    }
    cell_scan_all(CELL_CHECKPOINTS);
    strv_append(PAIRS_ADD(job->options, "session", session),
        config_pairs(FROM_PERSON | FROM_REQUIREMENTS, "@(checkpoints.*|session.keep_days)"));
    struct chan *chan = cell_job(checkpoint.cell, job);
    chan_set_state(chan, CHECKPOINT_JOB);
    return chan;
}

static void finish(const char *tree, const char *cause) {
    void (*ended)(void) = checkpoint.ended;
    if (tree)
        JOURNAL_EVENT(0, "checkpoint", "when", ended ? "after" : "before", "tree", tree);
    if (cause)
        ui_warn_once("no checkpoint, so files cannot be rewound: %s", cause);
    if (ended && tree == NULL && !launch_flag("subagent"))
        agent_add_to_receipt("unchecked", "files that a command changed are not listed");
    xreplace(&checkpoint.tree, tree);
    chan_drop(&checkpoint.job);
    checkpoint.ended = NULL;
    call_resume_held();
    if (ended)
        ended();
}

static void on_message(void *unused, struct msg *msg) {
    if (msg->type == JOB_FACT)
        agent_add_to_receipt(MSG_TEXT(msg, 0), MSG_TEXT(msg, 1));
    else if (msg_num(msg) == 0)
        finish(MSG_TEXT(msg, 2), NULL);
    else
        finish(NULL, MSG_TEXT(msg, 1));
}

static void on_ended(void *unused, const char *cause) {
    finish(NULL, either(cause, "its process was ended"));
}

static const struct route routes[] = { { JOB_FACT, ANY_STATE, .take = on_message },
    { JOB_NOTICE, ANY_STATE, .take = cell_on_notice },
    { JOB_RESULT, ANY_STATE, .take = on_message }, { 0 } };
static const struct peer peer = { "a checkpoint", routes, on_ended };

static void take(const char *since) {
    struct job job = { "checkpoint", PAIRS("since", since), temp_list(), &peer };
    checkpoint.due = false;
    if (!(checkpoint.job = checkpoint_start_job(&job)))
        finish(NULL, last_failure);
}

static void take_if_due(evutil_socket_t unused, short what, void *context) {
    if (checkpoint.due)
        take("");
}

void checkpoint_begin_turn(void) {
    /* One that the last turn did not wait for goes on, unheard, and so shortens this one. */
    chan_drop(&checkpoint.job);
    xreplace(&checkpoint.tree, NULL);
    checkpoint.written = false;
    checkpoint.due = journal_path("") && !launch_flag("subagent") &&
        !streq(config_get("checkpoints.enabled"), "false");
    loop_once(-1, EV_TIMEOUT, take_if_due, NULL, &(struct timeval){ 0, DELAY_US });
}

bool checkpoint_admit(void) {
    take_if_due(-1, 0, NULL);
    checkpoint.written |= checkpoint.job == NULL;
    return checkpoint.job == NULL;
}

void checkpoint_end_turn(void (*ended)(void)) {
    checkpoint.ended = checkpoint.written ? ended : NULL;
    if (!checkpoint.written)
        ended();
    else if (checkpoint.tree)
        take(checkpoint.tree);
    else
        finish(NULL, NULL);
    checkpoint.written = false;
}

void checkpoint_open_session(void) {
    pairs_add(&launch.flags, "resume", launch.operands.item[0]);
    session_open();
    boundary_survey();
    boundary_choose();
}
