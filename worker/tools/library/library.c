#include "worker/tools/library/library.h"

#include "worker/tools/library/definition.h"
#include "worker/tools/library/front.h"

static void add_switches(struct strv *row, const struct strv *fields) {
    pairs_add(row, "userInvocable", front_flag(fields, "user-invocable", true) ? "true" : "false");
    pairs_add(row, "modelInvocable",
        front_flag(fields, "disable-model-invocation", false) ? "false" : "true");
}

static void send_whole(struct call *call, const struct strv *fields, void *unused) {
    AUTO_STRV struct strv row = { 0 };
    add_switches(&row, fields);
    strv_add_all(&row, strv_items(fields));
    if (streq(pairs_get(fields, "state"), "enabled"))
        chan_send(call->chan, JOB_ROW, TEXT("skills"), LIST(&row));
}

void library_run_skills(struct call *call) {
    definition_find_all(call, DEFINE_SKILLS, send_whole, NULL);
}

static void send_summary(struct call *call, const struct strv *fields, void *section) {
    AUTO_STRV struct strv row = { 0 };
    for (const char *const *name = WORDS("name", "source", "state"); *name; name++)
        pairs_add(&row, *name, pairs_get(fields, *name));
    if (call_flag(call, "json")) {
        for (const char *const *name = WORDS(
                 "qualified", "description", "path", "argument-hint", "license", "compatibility");
             *name; name++)
            pairs_add(&row, *name, pairs_get(fields, *name));
        pairs_add(&row, "author", pairs_get(fields, "metadata.author"));
        if (streq(section, "skills"))
            add_switches(&row, fields);
    }
    chan_send(call->chan, JOB_ROW, TEXT(section), LIST(&row));
}

void library_run_report(struct call *call) {
    definition_find_all(call, DEFINE_SKILLS, send_summary, "skills");
    definition_find_all(call, DEFINE_AGENTS, send_summary, "agents");
}
