#include "supervisor/includes.h"

/* For each message, which may follow the reading of the largest journal. */
#define PATIENCE_MS 300000

static struct child helper;
static struct strv *answer; /* while one is awaited */

static void relay(void *unused, struct msg *msg) {
    chan_forward(msg->type == SUP_REPLAY ? agent.chan : ui.chan, msg);
}

/* The channel's state is the verb that it is busy with, and otherwise none. */
static void on_done(void *unused, struct msg *msg) {
    chan_set_state(helper.chan, 0);
    strv_append(answer, msg_list(msg));
}

void archive_stop(void) {
    child_stop(&helper, false);
}

static void on_ended(void *unused, const char *cause) {
    fatal_if(chan_state(helper.chan), "%s", either(cause, "kigi-sessions ended unexpectedly"));
    archive_stop();
}

static struct strv *describe(void) {
    const char *sessions = home_state_directory("sessions");
    struct strv *setup = PAIRS("sessions", sessions, "fault", sessions ? NULL : strerror(errno));
    PAIRS_ADD(setup, "kigi-home", launch.kigi_home, "host", home_device_id, "place",
        journal_place(), "cwd", launch.workspace, "zone", launch_variable("TZ"));
    return strv_append(setup, &launch.flags);
}

struct strv *archive_ask(enum archive_verb verb, const char *word, int journal) {
    static const struct route routes[] = { { SUP_REPLAY, ARCHIVE_REPLAY, .take = relay },
        { SUP_DISPLAY, ARCHIVE_STORY, .take = relay }, { SUP_RECALL, ARCHIVE_STORY, .take = relay },
        { SESSIONS_DONE, ANY_STATE, .take = on_done }, { 0 } };
    static const struct peer peer = { "kigi-sessions", routes, on_ended };
    answer = temp_list();
    if (helper.chan == NULL)
        helper = child_start(&peer, NULL);
    chan_set_state(helper.chan, verb);
    chan_send(helper.chan, SUP_SESSIONS, NUM(verb), LIST(describe()), TEXT(word), FD(journal));
    while (helper.chan && chan_state(helper.chan))
        if (!chan_wait(helper.chan, PATIENCE_MS) && helper.chan)
            fatal("kigi-sessions does not answer");
    return answer;
}

struct chan *archive_start_job(struct job *job) {
    strv_append(job->options, describe());
    return job_in_helper(job, "kigi-sessions");
}
