#include "supervisor/library.h"

#include <fnmatch.h>

#include "supervisor/agent.h"
#include "supervisor/config.h"
#include "supervisor/job.h"
#include "supervisor/launch.h"
#include "supervisor/session.h"

static struct chan *reading;

static void add_settings(struct strv *pairs, unsigned origins, const char *pattern) {
    CONFIG_EACH (setting, origins, NULL)
        if (fnmatch(pattern, setting->name, FNM_EXTMATCH) == 0)
            pairs_add(pairs, setting->name, setting->value);
}

void library_seal(struct sandbox *sandbox) {
    add_settings(&sandbox->settings, FROM_PERSON, "@(skills|plugins).@(paths|ignore)");
    PAIRS_EACH (flag, directory, &launch.flags)
        pairs_add(&sandbox->settings, flag, streq(flag, "plugin-dir") ? directory : NULL);
}

void library_add_options(struct strv *options) {
    add_settings(options, FROM_PERSON | FROM_REQUIREMENTS, "@(skills|plugins|hooks).*");
}

static void finish(enum service_state state, const char *cause) {
    chan_send(agent_chan(), SUP_SKILL, NUM(state), LIST_OF(WORDS(cause)));
    chan_free(reading);
    reading = NULL;
}

static void on_ended(void *context, const char *cause) {
    finish(SERVICE_FAILED, cause);
}

static bool on_message(void *context, struct msg *msg) {
    if (msg->type == JOB_ROW)
        chan_send(agent_chan(), SUP_SKILL, NUM(SERVICE_PART), LIST(&msg->list[1]));
    else if (msg->type == JOB_NOTICE)
        session_warn_once("%s", msg_text(msg));
    else
        finish(SERVICE_DONE, NULL);
    return true;
}

bool library_send_skills(void *context, struct msg *msg) {
    static const struct route routes[] = { { JOB_ROW, ANY_STATE, on_message },
        { JOB_NOTICE, ANY_STATE, on_message }, { JOB_RESULT, ANY_STATE, on_message }, { 0 } };
    static const struct peer peer = { "the search for skills", routes, on_ended };
    AUTO_FREE char *cause = NULL;
    struct job job = { "skills", .peer = &peer };
    chan_free(reading);
    if (!(reading = job_start(&job, &cause)))
        finish(SERVICE_FAILED, cause);
    strv_free(&job.options);
    return true;
}
