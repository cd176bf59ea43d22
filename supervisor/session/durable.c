#include "supervisor/includes.h"

static char *proposed;

static bool has_schedules(void) {
    return ui_can_ask() && !launch_flag("subagent");
}

void durable_announce(void) {
    static int64_t launched;
    launched = launched ? launched : monotonic_ms();
    struct strv *stored = has_schedules() ? store_recall(project_identity(), "schedule") : NULL;
    chan_send(agent.chan, SUP_SCHEDULES, NUM(launched), LIST(stored));
}

static void on_answer(void *context, const char *choice, const char *reason) {
    AUDIT("approval", "subject", proposed, "choice", choice);
    bool kept = streq(choice, "yes") && approval_remember("schedule", proposed);
    chan_send(agent.chan, SUP_REQUEST, TEXT(kept ? "kept" : "not-kept"), STRING(reason));
}

bool durable_on_request(void *context, struct msg *msg) {
    const char *verb = msg_text(msg), *entry = msg_text(msg);
    if (!has_schedules())
        return false;
    ui_withdraw(&proposed);
    xreplace(&proposed, entry);
    if (streq(verb, "forget"))
        store_amend(project_identity(), PAIRS("schedule", entry), NULL);
    else if (streq(verb, "keep"))
        ui_ask("schedule", "Let the model run this schedule in later sessions here too?",
            bytes_of(entry), WORDS("yes", "Yes"), on_answer, &proposed);
    return true;
}
