#include "supervisor/includes.h"

enum { RUNNING_LIMIT = 16, QUIT_PATIENCE_MS = 5000 };
#define named(subagent, text) temp_text("Subagent \"%.40s\": %s", (subagent)->name, text)

enum { STARTING = CHAN_FIRST_STATE, WORKING = 2, QUITTING = 4 };

struct subagent {
    LIST_ENTRY(subagent) link;
    const char *name; /* its description, among the facts */
    int64_t question;
    struct chan *chan; /* NULL once it has ended */
    struct chan *job;  /* to its call or its task */
    struct strv facts; /* the call's arguments, agent_id, and then its spend and report */
    struct strv hosts; /* that its question is about */
    bool foreign;      /* a confined process has named the choices of its question */
    bool granted;      /* it has stored a grant for the project */
};

static LIST_HEAD(, subagent) subagents = LIST_HEAD_INITIALIZER(subagents);
static int running;

static void deliver(void *context, const char *unused) {
    AUTO_FREE struct subagent *subagent = context;
    const char *report = pairs_text(&subagent->facts, "report");
    LIST_REMOVE(subagent, link);
    running--;
    if (subagent->granted)
        approval_load();
    chan_send(subagent->job, JOB_RESULT, NUM(!pairs_get(&subagent->facts, "completed")),
        STRING(report), TEXT(""), TEXT(""), NO_BYTES);
    chan_free(subagent->job);
    strv_free(&subagent->facts);
    strv_free(&subagent->hosts);
}

/*
 * The cause comes before whatever it still reports. One that is at work is waited for, so
 * that none of its commands outlasts the news of its end.
 */
static void conclude(void *context, const char *cause) {
    struct subagent *subagent = context;
    if (subagent->chan == NULL || chan_state(subagent->chan) == QUITTING)
        return;
    bool worked = chan_state(subagent->chan) == WORKING;
    cause = temp_text("%s\n", is_empty(cause) ? "The subagent was stopped." : cause);
    cause = pairs_get(&subagent->facts, "report") ? "" : cause;
    chan_set_state(subagent->chan, QUITTING);
    chan_send(subagent->chan, UI_QUIT, NUM(0));
    while (worked && chan_wait(subagent->chan, QUIT_PATIENCE_MS))
        continue;
    chan_drop(&subagent->chan);
    const char *report = temp_text("%s%s", cause, pairs_text(&subagent->facts, "report"));
    pairs_set(&subagent->facts, "report", report);
    ui_withdraw(subagent);
    hook_cancel(subagent);
    const char *usage = pairs_text(&subagent->facts, "usage");
    chan_send(worked ? agent.chan : NULL, SUP_REQUEST, TEXT("subagent"), STRING(usage));
    hook_fire(worked ? "SubagentStop" : "", &subagent->facts, deliver, subagent);
}

static void show(struct subagent *subagent, const char *what, const char *subject) {
    const char *line = temp_text("%s %.*s\n", what, (int)strcspn(subject, "\n"), subject);
    chan_send(subagent->job, JOB_OUTPUT, STRING(line));
}

/* Its agent has the task already. The mode may have changed while it was starting. */
static void begin_turn(void *subagent, const char *unused) {
    subagent_share_mode();
    chan_send(((struct subagent *)subagent)->chan, UI_PROMPT, NO_BYTES);
}

/* An answer that outlasts its call is given to this session too, so the child is no wider. */
static void on_answer(void *context, const char *choice, const char *reason) {
    struct subagent *subagent = context;
    bool given = subagent->hosts.len == 0 || matches("@(no|once)", choice) ||
        network_grant(strv_items(&subagent->hosts), choice);
    subagent->granted |= streq(choice, "always");
    if (!subagent->foreign && word_index(mode_names, choice) >= 0)
        given &= approval_set_mode(choice);
    chan_send(subagent->chan, UI_ANSWER, NUM(subagent->question), TEXT(given ? choice : "no"),
        TEXT(given ? reason : last_failure));
}

static void on_ask(void *context, struct msg *msg) {
    struct subagent *subagent = context;
    struct strv *choices = temp_list();
    subagent->question = msg_num(msg);
    const char *kind = msg_text(msg);
    const char *title = named(subagent, msg_text(msg));
    struct bytes request = msg_bytes(msg);
    subagent->foreign = streq(kind, "question");
    strv_set(&subagent->hosts, temp_split(streq(kind, "host") ? request.data : "", "\n"));
    PAIRS_EACH (choice, label, msg_list(msg))
        if (!streq(choice, "no") && (subagent->hosts.len > 0 || !streq(choice, "session")))
            pairs_add(choices, choice, label);
    ui_ask(kind, title, request, strv_items(choices), on_answer, subagent);
}

static void on_ready(void *context, struct msg *msg) {
    struct subagent *subagent = context;
    pairs_add(&subagent->facts, "agent_id", pairs_text(msg_list(msg), "session"));
    show(subagent, "subagent", pairs_text(&subagent->facts, "agent_id"));
    hook_fire("SubagentStart", &subagent->facts, begin_turn, subagent);
}

static void on_turn_end(void *context, struct msg *msg) {
    strv_append(&((struct subagent *)context)->facts, &msg->list[2]);
    PAIRS_EACH (kind, what, &msg->list[3])
        agent_add_to_receipt(kind, what);
    conclude(context, NULL);
}

/* While it starts, its notices are those that this session gave already. */
static void on_other(void *context, struct msg *msg) {
    struct subagent *subagent = context;
    const char *text = MSG_TEXT(msg, 1);
    if (msg->type == SUP_CALL_STARTED)
        show(subagent, text, MSG_TEXT(msg, 2));
    else if (msg->type == SUP_NOTICE && chan_state(subagent->chan) == WORKING)
        ui_tell((enum notice_level)msg_num(msg), named(subagent, text));
    else if (msg->type == SUP_ASK_WITHDRAWN)
        ui_withdraw(subagent);
    else if (msg->type == SUP_EXIT)
        conclude(subagent, text);
}

static void detach(void *context, struct msg *unused) {
    struct subagent *subagent = context;
    chan_send(subagent->job, JOB_DETACHED, LIST(&subagent->facts));
    if (pairs_get(&subagent->facts, "agent_id"))
        show(subagent, "subagent", pairs_text(&subagent->facts, "agent_id"));
}

static const struct route routes[] = { { SUP_STATUS, STARTING, .take = on_ready, .next = WORKING },
    { SUP_ASK, ANY_STATE, .take = on_ask },
    { SUP_TURN_END, WORKING | QUITTING, .take = on_turn_end },
    { ANY_MESSAGE, ANY_STATE, .take = on_other }, { 0 } };
static const struct route job_routes[] = { { SUP_DETACH, ANY_STATE, .take = detach }, { 0 } };
static const struct peer peer = { "a subagent", routes, conclude },
                         job_peer = { "its call", job_routes, conclude };

struct chan *subagent_start(struct job *job) {
    int theirs = -1;
    if (running == RUNNING_LIMIT)
        return failure("%d subagents are running, which is the limit. Wait for one.", running);
    struct subagent *subagent = xcalloc(1, sizeof(*subagent));
    subagent->job = chan_new(child_socketpair(&theirs), &job_peer, subagent, launch_loop());
    subagent->chan = chan_new(heir_start(job->arguments), &peer, subagent, launch_loop());
    struct strv *facts = &subagent->facts;
    PAIRS_ADD(facts, "kind", "subagent", "subject", pairs_text(job->arguments, "prompt"));
    pairs_add(strv_append(facts, job->arguments), "subagent_type", "general-purpose");
    subagent->name = pairs_text(facts, "description");
    LIST_INSERT_HEAD(&subagents, subagent, link);
    running++;
    if (pairs_is(job->arguments, "background", "true") && pairs_get(job->options, "tasks"))
        detach(subagent, NULL);
    return chan_new(theirs, job->peer, job->context, launch_loop());
}

void subagent_stop_all(void) {
    LIST_EACH (subagent, each, &subagents)
        conclude(each, "The subagent was stopped, because the session's access narrowed.");
}

void subagent_share_mode(void) {
    const char *const *mode = WORDS(approval_mode());
    LIST_EACH (subagent, each, &subagents)
        if (each->chan && chan_state(each->chan) == WORKING && ui_can_ask())
            chan_send(each->chan, UI_COMMAND, TEXT("mode"), LIST_OF(mode));
}
