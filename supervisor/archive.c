#include "supervisor/includes.h"

/* The channel's state is the verb that it is busy with, or this. */
#define IDLE 0

static struct child helper;
static struct strv *answer;
static char *failure;

static bool on_message(void *unused, struct msg *msg) {
    if (msg->type != SESSIONS_DONE)
        chan_forward(msg->type == SUP_REPLAY ? agent_chan() : ui_chan(), msg);
    else
        chan_set_state(helper.chan, IDLE);
    if (msg->type == SESSIONS_DONE && answer)
        strv_add_all(answer, strv_items(msg_list(msg)));
    return true;
}

void archive_stop(void) {
    child_stop(&helper, false);
}

static void on_ended(void *unused, const char *cause) {
    xreplace(&failure, is_empty(cause) ? "kigi-sessions ended unexpectedly" : cause);
    archive_stop();
}

static const struct route routes[] = {
    { SUP_ROW, ARCHIVE_COMMAND, on_message },
    { SUP_OUTPUT, ARCHIVE_COMMAND, on_message },
    { SUP_REPLAY, ARCHIVE_CONVERSATION, on_message },
    { SUP_DISPLAY, ARCHIVE_STORY, on_message },
    { SUP_RECALL, ARCHIVE_STORY, on_message },
    { SESSIONS_DONE, ANY_STATE, on_message },
    { 0 },
};
static const struct peer peer = { "kigi-sessions", routes, on_ended };

static bool ask(enum archive_verb verb, const char *const *words, int journal) {
    AUTO_FREE char *sessions = home_state_directory("sessions"), *place = journal_place();
    AUTO_STRV struct strv setup = { 0 };
    pairs_add(&setup, "sessions", sessions);
    strv_add_all(&setup, WORDS("host", home_device_id(), "place", place, "cwd", launch.workspace));
    strv_add_all(&setup, strv_items(&launch.flags));
    pairs_add(&setup, "zone", launch_variable("TZ"));
    if (helper.chan == NULL)
        helper = child_start(&peer, NULL, false);
    chan_set_state(helper.chan, verb);
    chan_send(helper.chan, SUP_SESSIONS, NUM(verb), LIST(&setup), LIST_OF(words), FD(journal));
    while (chan_wait(helper.chan, -1) && chan_state(helper.chan) != IDLE)
        chan_flush(verb == ARCHIVE_COMMAND ? ui_chan() : NULL);
    answer = NULL;
    return helper.chan != NULL;
}

void archive_ask(enum archive_verb verb, const char *word, int journal, struct strv *facts) {
    answer = facts;
    if (!ask(verb, WORDS(word), journal))
        fatal("%s", failure);
}

/* Each command gets a process of its own, confined to what that one needs. */
bool archive_command(const struct strv *words, char **cause) {
    AUTO_FREE char *sessions = home_state_directory("sessions");
    if (sessions == NULL)
        return fail(cause, "cannot use %s/sessions: %m", launch.kigi_home);
    archive_stop();
    bool done = ask(ARCHIVE_COMMAND, strv_items(words), -1);
    archive_stop();
    return done || fail(cause, "%s", failure);
}

int archive_subcommand(void) {
    AUTO_FREE char *cause = NULL;
    /* The work is done outside the event loop, where a caught signal would go unnoticed. */
    signal(SIGINT, SIG_DFL);
    if (!archive_command(&launch.operands, &cause))
        fatal("%s", cause);
    return 0;
}
