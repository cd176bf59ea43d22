#include "supervisor/includes.h"

static bool on_message(void *cause, struct msg *msg) {
    if (msg->type == SESSIONS_DONE)
        xreplace(cause, "");
    else if (msg->type == SESSIONS_ROW)
        chan_send(ui_chan(), SUP_ROW, TEXT("sessions"), LIST(msg_list(msg)));
    else
        chan_send(ui_chan(), SUP_OUTPUT, msg->field[0]);
    return true;
}

static void on_ended(void *cause, const char *why) {
    if (*(char **)cause == NULL)
        xreplace(cause, is_empty(why) ? "kigi-sessions ended unexpectedly" : why);
}

bool archive_command(const struct strv *words, char **cause) {
    static const struct route routes[] = { { SESSIONS_ROW, ANY_STATE, on_message },
        { SESSIONS_OUTPUT, ANY_STATE, on_message }, { SESSIONS_DONE, ANY_STATE, on_message },
        { 0 } };
    static const struct peer peer = { "kigi-sessions", routes, on_ended };
    AUTO_FREE char *sessions = home_state_directory("sessions"), *place = journal_place();
    AUTO_STRV struct strv setup = { 0 };
    if (sessions == NULL)
        return fail(cause, "cannot use %s/sessions: %m", launch.kigi_home);
    strv_add_all(&setup, WORDS("sessions", sessions, "host", home_device_id(), "place", place));
    strv_add_all(&setup, strv_items(&launch.flags));
    pairs_add(&setup, "zone", launch_variable("TZ"));
    struct child helper = child_start(&peer, cause, false);
    chan_send(helper.chan, SUP_SESSIONS, LIST(&setup), LIST(words));
    while (*cause == NULL && chan_wait(helper.chan, -1))
        chan_flush(ui_chan());
    child_stop(&helper, false);
    return streq(*cause, "");
}

int archive_subcommand(void) {
    AUTO_FREE char *cause = NULL;
    /* The work is done outside the event loop, where a caught signal would go unnoticed. */
    signal(SIGINT, SIG_DFL);
    if (!archive_command(&launch.operands, &cause))
        fatal("%s", cause);
    return 0;
}
