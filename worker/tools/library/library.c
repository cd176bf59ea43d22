#include "worker/tools/library/library.h"

#include "worker/tools/library/compose.h"
#include "worker/tools/library/definition.h"
#include "worker/tools/library/front.h"
#include "worker/tools/library/inventory.h"

static void add_switches(struct strv *row, const struct strv *fields) {
    pairs_add(row, "userInvocable", front_flag(fields, "user-invocable", true) ? "true" : "false");
    pairs_add(row, "modelInvocable",
        front_flag(fields, "disable-model-invocation", false) ? "false" : "true");
}

static void send_whole(struct call *call, const struct strv *fields, void *unused) {
    AUTO_STRV struct strv row = { 0 };
    add_switches(&row, fields);
    strv_add_all(&row, strv_items(fields));
    AUTO_BUF struct buf words = { 0 };
    STRV_EACH (word, &row)
        buf_add(&words, word, strlen(word) + 1);
    if (streq(pairs_get(fields, "state"), "enabled"))
        chan_send(call->chan, JOB_OUTPUT, BUF(&words));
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
    const char *only = pairs_get(&call->arguments, "only");
    if (only == NULL || streq(only, "skills"))
        definition_find_all(call, DEFINE_SKILLS, send_summary, "skills");
    if (only == NULL)
        definition_find_all(call, DEFINE_AGENTS, send_summary, "agents");
    if (only == NULL || streq(only, "plugins"))
        inventory_report(call, call_flag(call, "json"));
    PAIRS_EACH (name, id, &call->options)
        if (streq(only, "disabled_hooks") && streq(name, "hooks.disabled"))
            chan_send(call->chan, JOB_ROW, TEXT(only), LIST_OF(WORDS("id", id)));
}

void library_run_plugins(struct call *call) {
    compose_send_all(call, PLUGINS_OF_USER);
}
