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

struct chan *checkpoint_start_job(struct job *job, char **cause) {
    AUTO_FREE char *named = journal_path(""), *session = named ? realpath(named, NULL) : NULL;
    AUTO_SANDBOX struct sandbox sandbox = { 0 };
    sandbox_copy(&sandbox, boundary_sandbox());
    pairs_add(&sandbox.settings, "checkpoints", session);
    if (!cell_matches(checkpoint.cell, &sandbox)) {
        cell_free(checkpoint.cell, NULL);
        checkpoint.cell = cell_new(&sandbox, CELL_OFFLINE, NULL, cause);
    }
    cell_scan(checkpoint.cell);
    pairs_add(&job->options, "session", session);
    job_add_settings(job, FROM_PERSON | FROM_REQUIREMENTS, "@(checkpoints.*|session.keep_days)");
    struct chan *chan = job_in_cell(job, checkpoint.cell);
    if (chan)
        chan_set_state(chan, CHECKPOINT_JOB);
    return chan;
}

static void finish(const char *tree, const char *cause) {
    void (*ended)(void) = checkpoint.ended;
    if (tree)
        JOURNAL_EVENT(0, "checkpoint", "when", ended ? "after" : "before", "tree", tree);
    if (cause)
        session_warn_once("no checkpoint, so files cannot be rewound: %s", cause);
    if (ended && tree == NULL && !launch_flag("subagent"))
        session_add_to_receipt("unchecked", "files that a command changed are not listed");
    xreplace(&checkpoint.tree, tree);
    chan_free(checkpoint.job);
    checkpoint.job = NULL;
    checkpoint.ended = NULL;
    call_resume_held();
    if (ended)
        ended();
}

static bool on_message(void *unused, struct msg *msg) {
    if (msg->type == JOB_FACT)
        session_add_to_receipt(msg->field[0].bytes.data, msg->field[1].bytes.data);
    else if (msg_num(msg) == 0)
        finish(msg->field[2].bytes.data, NULL);
    else
        finish(NULL, msg->field[1].bytes.data);
    return true;
}

static void on_ended(void *unused, const char *cause) {
    finish(NULL, cause ? cause : "its process was ended");
}

static void take(const char *since) {
    static const struct route routes[] = { { JOB_FACT, ANY_STATE, on_message },
        { JOB_NOTICE, ANY_STATE, cell_on_notice }, { JOB_RESULT, ANY_STATE, on_message }, { 0 } };
    static const struct peer peer = { "a checkpoint", routes, on_ended };
    AUTO_FREE char *cause = NULL;
    struct job job = { "checkpoint", &(struct strv){ (char **)WORDS("since", since), 2 },
        .peer = &peer };
    checkpoint.due = false;
    if (!(checkpoint.job = checkpoint_start_job(&job, &cause)))
        finish(NULL, cause);
    strv_free(&job.options);
}

static void take_if_due(evutil_socket_t unused, short what, void *context) {
    if (checkpoint.due)
        take("");
}

void checkpoint_begin_turn(void) {
    AUTO_FREE char *saved = journal_path("");
    /* One that the last turn did not wait for goes on, unheard, and so shortens this one. */
    chan_free(checkpoint.job);
    checkpoint.job = NULL;
    xreplace(&checkpoint.tree, NULL);
    checkpoint.written = false;
    checkpoint.due =
        saved && !launch_flag("subagent") && !streq(config_get("checkpoints.enabled"), "false");
    event_base_once(
        launch.loop, -1, EV_TIMEOUT, take_if_due, NULL, &(struct timeval){ 0, DELAY_US });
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

static int run_for_session(const char *job) {
    pairs_add(&launch.flags, "resume", launch.operands.item[0]);
    session_open();
    boundary_survey();
    boundary_choose();
    return errand_run(job);
}

int checkpoint_rewind(void) {
    return run_for_session("rewind");
}

int checkpoint_diff(void) {
    return run_for_session("diff");
}
