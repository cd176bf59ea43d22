#include "supervisor/includes.h"

struct errand {
    int64_t request; /* 0 for a subcommand */
    struct chan *job;
    bool by_person;
};

static struct errand *command; /* the one that can be cancelled */
static struct errand *rewinding;
static bool subcommand_done;

static void reply(const struct errand *errand, int state, const char *name, struct bytes data) {
    if (errand->request)
        chan_send(errand->by_person ? ui.chan : agent.chan, SUP_REPLY, NUM(errand->request),
            NUM(state), TEXT(name), NUM(0), SPAN(data));
    else if (state == SERVICE_FAILED)
        fatal("%s", data.data);
    else if (data.len > 0)
        chan_send(ui.chan, SUP_OUTPUT, SPAN(data));
}

static void finish(struct errand *errand, bool succeeded, const char *name, struct bytes data) {
    reply(errand, SERVICE_END(succeeded), name, data);
    command = errand == command ? NULL : command;
    rewinding = errand == rewinding ? NULL : rewinding;
    subcommand_done = true;
    ui_withdraw(errand);
    chan_free(errand->job);
    free(errand);
}

static void on_ended(void *errand, const char *cause) {
    finish(errand, false, "", bytes_of(either(cause, "[Interrupted]")));
}

/* Also for JOB_PREPARED: the person named the path, so nobody is asked. */
static void commit(void *errand, struct msg *unused) {
    chan_send(((struct errand *)errand)->job, SUP_COMMIT);
}

static void on_answer(void *errand, const char *choice, const char *reason) {
    if (streq(choice, "no"))
        on_ended(errand, "nothing was changed");
    else
        commit(errand, NULL);
}

static void on_confirm(void *errand, struct msg *msg) {
    const char *title = msg_text(msg), *yes = msg_text(msg);
    ui_ask("confirm", title, msg_bytes(msg), WORDS("yes", yes), on_answer, errand);
}

void errand_resume_rewind(void) {
    if (rewinding && !task_is_running()) {
        commit(rewinding, NULL);
        rewinding = NULL;
    }
}

static void on_rewind(void *errand, struct msg *msg) {
    if (agent_is_busy()) {
        on_ended(errand, "a rewind must wait until the turn is over");
    } else if (msg->type == JOB_REWIND) {
        session_rewind(msg_list(msg));
        commit(errand, NULL);
    } else {
        task_stop(EVERY_TASK, "for a rewind");
        boundary_stop_commands();
        rewinding = errand;
        errand_resume_rewind();
    }
}

static void on_progress(void *context, struct msg *msg) {
    struct errand *errand = context;
    if (msg->type == JOB_OUTPUT)
        reply(errand, SERVICE_PART, "", msg_bytes(msg));
    else if (msg->type == JOB_ROW)
        chan_send(ui.chan, SUP_ROW, msg->field[0], msg->field[1]);
    else if (errand->by_person)
        ui_tell(NOTICE_WARNING, msg_text(msg));
    else
        ui_warn_once("%s", msg_text(msg));
    chan_throttle(errand->job, ui.chan);
}

static void on_result(void *errand, struct msg *msg) {
    const char *image_type = MSG_TEXT(msg, 3);
    finish(errand, msg_num(msg) == 0, image_type, msg->field[*image_type ? 4 : 1].bytes);
}

static const struct route routes[] = {
    { JOB_PREPARED, ANY_STATE, .take = commit },
    { JOB_CONFIRM, ANY_STATE, .take = on_confirm },
    { JOB_STOP_WRITERS, CHECKPOINT_JOB, .take = on_rewind },
    { JOB_REWIND, CHECKPOINT_JOB, .take = on_rewind },
    { JOB_FILE, PLUGIN_STATE, .take = plugin_on_settings },
    { JOB_INSTALL, PLUGIN_STATE, plugin_on_install },
    { JOB_OUTPUT, ANY_STATE, .take = on_progress },
    { JOB_ROW, ANY_STATE, .take = on_progress },
    { JOB_BLOCKED, ANY_STATE, .take = call_on_blocked },
    { JOB_NOTICE, ANY_STATE, .take = on_progress },
    { JOB_RESULT, ANY_STATE, .take = on_result },
    { 0 },
};
static const struct peer peer = { "a job", routes, on_ended };

void errand_start(int64_t request, const char *name, const struct strv *arguments, bool by_person) {
    struct errand *errand = NEW(struct errand, request, NULL, by_person);
    struct job job = { name, arguments, PAIRS("live", "true"), &peer, errand, by_person };
    if (by_person && pairs_get(arguments, "command")) {
        AUDIT("command", "subject", pairs_get(arguments, "command"), "by", "person");
        command = errand;
    }
    if (!(errand->job = job_start(&job)))
        on_ended(errand, last_failure);
}

void errand_serve(const struct service_request *request) {
    errand_start(request->id, request->words[0], temp_words(request->words + 1), true);
}

void errand_cancel(const struct service_request *request) {
    if (command)
        on_ended(command, "[Cancelled]");
}

void errand_run(const char *name) {
    struct strv *arguments = temp_copy(&launch.flags);
    subcommand_done = false;
    errand_start(0, name, pairs_add_each(arguments, "arg", &launch.operands), true);
    session_wait(&subcommand_done);
}
