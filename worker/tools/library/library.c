#include "worker/tools/library/library.h"

#include "worker/tools/library/compose.h"
#include "worker/tools/library/definition.h"
#include "worker/tools/library/front.h"
#include "worker/tools/library/inventory.h"

#define BATCH_SIZE 49152

static void add_switches(struct strv *row, const struct strv *fields) {
    pairs_add(row, "userInvocable", front_flag(fields, "user-invocable", true) ? "true" : "false");
    pairs_add(row, "modelInvocable",
        front_flag(fields, "disable-model-invocation", false) ? "false" : "true");
}

static void send_batch(struct call *call, struct buf *batch) {
    if (batch->len > 0)
        chan_send(call->chan, JOB_OUTPUT, BUF(batch));
    buf_truncate(batch, 0);
}

static void add_pairs(struct buf *batch, const struct strv *pairs) {
    PAIRS_EACH (name, value, pairs)
        if (*name) {
            buf_add(batch, name, strlen(name) + 1);
            buf_add(batch, value, strlen(value) + 1);
        }
}

/* Each skill's pairs end with an empty name. A frame for each would wake two processes. */
static void add_whole(struct call *call, const struct strv *fields, void *batch) {
    AUTO_STRV struct strv switches = { 0 };
    if (!streq(pairs_get(fields, "state"), "enabled"))
        return;
    add_switches(&switches, fields);
    add_pairs(batch, &switches);
    add_pairs(batch, fields);
    buf_putc(batch, '\0');
    if (((struct buf *)batch)->len >= BATCH_SIZE)
        send_batch(call, batch);
}

void library_run_skills(struct call *call) {
    AUTO_BUF struct buf batch = { 0 };
    definition_find_all(call, DEFINE_SKILLS, add_whole, &batch);
    send_batch(call, &batch);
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
