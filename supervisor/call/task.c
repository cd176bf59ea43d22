#include "supervisor/includes.h"

struct task {
    LIST_ENTRY(task) link;
    int64_t id;
    struct strv facts;
    struct chan *job;
    const char *stopped; /* why, once it has been asked to */
};

static LIST_HEAD(, task) tasks = LIST_HEAD_INITIALIZER(tasks);

static void tell(int64_t id, const char *event, const struct strv *facts, struct field text) {
    chan_send(agent.chan, SUP_TASK, NUM(id), TEXT(event), LIST(facts), text);
    chan_send(ui.chan, SUP_TASK, NUM(id), TEXT(event), LIST(facts), text);
}

static void end(struct task *task, const char *outcome, struct field result) {
    LIST_REMOVE(task, link);
    outcome = task->stopped ? "stopped" : outcome;
    JOURNAL_EVENT(task->id, "task_ended", "outcome", outcome);
    tell(task->id, "ended", PAIRS("outcome", outcome, "reason", either(task->stopped, "")), result);
    chan_free(task->job);
    strv_free(&task->facts);
    free(task);
    errand_resume_rewind();
}

static void on_output(void *context, struct msg *msg) {
    struct task *task = context;
    tell(task->id, "output", &msg->list[1], msg->field[0]); /* JOB_OUTPUT has no facts */
    chan_throttle(task->job, agent.chan);
    chan_throttle(task->job, ui.chan);
}

static void on_result(void *task, struct msg *msg) {
    end(task, msg_num(msg) == 0 ? "done" : "failed", msg->field[1]);
}

static void on_job_ended(void *task, const char *cause) {
    end(task, "interrupted", NO_BYTES);
}

void task_adopt(int64_t call, const struct strv *facts, struct chan *job) {
    static const struct route routes[] = { { JOB_OUTPUT, ANY_STATE, .take = on_output },
        { JOB_PROGRESS, ANY_STATE, .take = on_output },
        { JOB_BLOCKED, ANY_STATE, .take = call_on_blocked },
        { JOB_NOTICE, ANY_STATE, .take = cell_on_notice },
        { JOB_RESULT, ANY_STATE, .take = on_result }, { 0 } };
    static const struct peer peer = { "a background task", routes, on_job_ended };
    struct task *task = NEW(struct task, .id = call, .job = job);
    strv_set(&task->facts, facts);
    LIST_INSERT_HEAD(&tasks, task, link);
    chan_hand_over(job, &peer, task);
    chan_set_deadline(job, 0, NULL);
    JOURNAL_EVENT(call, "task_started", "kind", pairs_text(facts, "kind"));
    tell(task->id, "started", facts, NO_BYTES);
}

/* Half a hang-up: the job ends all that it started, and can still send its result. */
void task_stop(int64_t id, const char *reason) {
    LIST_EACH (task, task, &tasks)
        if (task->stopped == NULL && (id == EVERY_TASK || task->id == id)) {
            task->stopped = reason;
            shutdown(chan_fd(task->job), SHUT_WR);
        }
}

void task_end_all(void) {
    while (task_is_running())
        end(LIST_FIRST(&tasks), "stopped", NO_BYTES);
}

bool task_stop_command(const struct strv *words) {
    task_stop(strtoll(words->item[0], NULL, 10), "by the user");
    return true;
}

void task_on_stop(void *context, struct msg *msg) {
    task_stop(msg_num(msg), "by the model");
}

bool task_is_running(void) {
    return !LIST_EMPTY(&tasks);
}

void task_announce(void) {
    LIST_EACH (task, task, &tasks)
        tell(task->id, "started", &task->facts, NO_BYTES);
}
