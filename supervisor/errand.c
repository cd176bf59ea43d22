#include "supervisor/includes.h"

struct errand {
    int64_t request; /* 0 for a subcommand */
    struct chan *job;
    bool by_person;
};

static struct errand *command; /* the one that can be cancelled */
static struct errand *rewinding;
static bool subcommand_done;

static void reply(
    const struct errand *errand, enum service_state state, const char *name, struct bytes data) {
    if (errand->request)
        chan_send(errand->by_person ? ui_chan() : agent_chan(), SUP_REPLY, NUM(errand->request),
            NUM(state), TEXT(name), NUM(0), BYTES(data.data, data.len));
    else if (state == SERVICE_FAILED)
        fatal("%s", data.data);
    else if (data.len > 0)
        chan_send(ui_chan(), SUP_OUTPUT, BYTES(data.data, data.len));
}

static void drop(struct errand *errand) {
    command = errand == command ? NULL : command;
    rewinding = errand == rewinding ? NULL : rewinding;
    subcommand_done = true;
    ui_withdraw(errand);
    chan_free(errand->job);
    free(errand);
}

static void on_ended(void *errand, const char *cause) {
    cause = cause ? cause : "[Interrupted]";
    reply(errand, SERVICE_FAILED, "", (struct bytes){ cause, strlen(cause) });
    drop(errand);
}

/* The person named the path, so nobody is asked. */
static bool on_prepared(void *errand, struct msg *msg) {
    chan_send(((struct errand *)errand)->job, SUP_COMMIT);
    return true;
}

static void on_answer(void *errand, const char *choice, const char *reason) {
    if (streq(choice, "no"))
        on_ended(errand, "nothing was changed");
    else
        chan_send(((struct errand *)errand)->job, SUP_COMMIT);
}

static bool on_confirm(void *errand, struct msg *msg) {
    const char *title = msg_text(msg), *yes = msg_text(msg);
    ui_ask("confirm", title, msg_bytes(msg), WORDS("yes", yes), on_answer, errand);
    return true;
}

void errand_resume_rewind(void) {
    if (rewinding && !task_is_running()) {
        chan_send(rewinding->job, SUP_COMMIT);
        rewinding = NULL;
    }
}

static bool on_rewind(void *errand, struct msg *msg) {
    if (agent_is_busy()) {
        on_ended(errand, "a rewind must wait until the turn is over");
    } else if (msg->type == JOB_REWIND) {
        session_rewind(msg_list(msg));
        chan_send(((struct errand *)errand)->job, SUP_COMMIT);
    } else {
        task_stop_all("for a rewind");
        boundary_stop_commands();
        rewinding = errand;
        errand_resume_rewind();
    }
    return true;
}

static bool on_progress(void *context, struct msg *msg) {
    struct errand *errand = context;
    const char *text = msg->field[0].bytes.data;
    if (msg->type == JOB_OUTPUT)
        reply(errand, SERVICE_PART, "", msg_bytes(msg));
    else if (msg->type == JOB_ROW)
        chan_send(ui_chan(), SUP_ROW, TEXT(text), LIST(&msg->list[1]));
    else if (errand->by_person)
        ui_notice(NOTICE_WARNING, "%s", text);
    else
        session_warn_once("%s", text);
    chan_throttle(errand->job, ui_chan());
    return true;
}

static bool on_result(void *errand, struct msg *msg) {
    const char *image_type = msg->field[3].bytes.data;
    reply(errand, msg_num(msg) == 0 ? SERVICE_DONE : SERVICE_FAILED, image_type,
        msg->field[*image_type ? 4 : 1].bytes);
    drop(errand);
    return true;
}

static const struct route routes[] = {
    { JOB_PREPARED, ANY_STATE, on_prepared },
    { JOB_CONFIRM, ANY_STATE, on_confirm },
    { JOB_STOP_WRITERS, CHECKPOINT_JOB, on_rewind },
    { JOB_REWIND, CHECKPOINT_JOB, on_rewind },
    { JOB_FILE, PLUGIN_STATE, plugin_on_settings },
    { JOB_INSTALL, PLUGIN_STATE, plugin_on_install },
    { JOB_OUTPUT, ANY_STATE, on_progress },
    { JOB_ROW, ANY_STATE, on_progress },
    { JOB_BLOCKED, ANY_STATE, call_on_blocked },
    { JOB_NOTICE, ANY_STATE, on_progress },
    { JOB_RESULT, ANY_STATE, on_result },
    { 0 },
};
static const struct peer peer = { "a job", routes, on_ended };

void errand_start(int64_t request, const char *name, const struct strv *arguments, bool by_person) {
    AUTO_FREE char *cause = NULL;
    struct errand *errand = xcalloc(1, sizeof(*errand));
    struct job job = { name, arguments, .peer = &peer, .context = errand, .by_person = by_person };
    pairs_add(&job.options, "live", "true");
    if (by_person && pairs_get(arguments, "command")) {
        AUDIT("command", "subject", pairs_get(arguments, "command"), "by", "person");
        command = errand;
    }
    *errand = (struct errand){ request, NULL, by_person };
    if (!(errand->job = job_start(&job, &cause)))
        on_ended(errand, cause);
}

void errand_serve(const struct service_request *request) {
    AUTO_STRV struct strv arguments = { 0 };
    strv_add_all(&arguments, request->words + 1);
    errand_start(request->id, request->words[0], &arguments, true);
}

void errand_cancel(const struct service_request *request) {
    if (command)
        on_ended(command, "[Cancelled]");
    service_finish(request->id, true, NULL);
}

int errand_run(const char *name) {
    AUTO_STRV struct strv arguments = { 0 };
    strv_add_all(&arguments, strv_items(&launch.flags));
    STRV_EACH (operand, &launch.operands)
        pairs_add(&arguments, "arg", operand);
    subcommand_done = false;
    errand_start(0, name, &arguments, true);
    session_wait(&subcommand_done);
    return 0;
}
