#include "supervisor/includes.h"

/* The channel's state is the verb that it is busy with, or this. */
#define IDLE 0

static struct child helper;
static struct strv *answer;

static bool relay(void *unused, struct msg *msg) {
    chan_forward(msg->type == SUP_REPLAY ? agent_chan() : ui_chan(), msg);
    return true;
}

static bool on_done(void *unused, struct msg *msg) {
    chan_set_state(helper.chan, IDLE);
    if (answer)
        strv_add_all(answer, strv_items(msg_list(msg)));
    return true;
}

void archive_stop(void) {
    child_stop(&helper, false);
}

static void on_ended(void *unused, const char *cause) {
    if (chan_state(helper.chan) != IDLE)
        fatal("%s", cause ? cause : "kigi-sessions ended unexpectedly");
    archive_stop();
}

static void describe(struct strv *setup) {
    AUTO_FREE char *place = journal_place(), *sessions = home_state_directory("sessions");
    pairs_add(setup, sessions ? "sessions" : "fault", sessions ? sessions : strerror(errno));
    strv_add_all(setup,
        WORDS("kigi-home", launch.kigi_home, "host", home_device_id(), "place", place, "cwd",
            launch.workspace));
    strv_add_all(setup, strv_items(&launch.flags));
    pairs_add(setup, "zone", launch_variable("TZ"));
}

void archive_ask(enum archive_verb verb, const char *word, int journal, struct strv *facts) {
    static const struct route routes[] = { { SUP_REPLAY, ARCHIVE_CONVERSATION, relay },
        { SUP_DISPLAY, ARCHIVE_STORY, relay }, { SUP_RECALL, ARCHIVE_STORY, relay },
        { SESSIONS_DONE, ANY_STATE, on_done }, { 0 } };
    static const struct peer peer = { "kigi-sessions", routes, on_ended };
    AUTO_STRV struct strv setup = { 0 };
    describe(&setup);
    answer = facts;
    if (helper.chan == NULL)
        helper = child_start(&peer, NULL, false);
    chan_set_state(helper.chan, verb);
    chan_send(helper.chan, SUP_SESSIONS, NUM(verb), LIST(&setup), TEXT(word), FD(journal));
    while (helper.chan && chan_state(helper.chan) != IDLE)
        chan_wait(helper.chan, -1);
}

struct chan *archive_start_job(struct job *job, char **cause) {
    describe(&job->options);
    return job_in_helper(job, "kigi-sessions");
}

int archive_subcommand(void) {
    return errand_run("sessions");
}
