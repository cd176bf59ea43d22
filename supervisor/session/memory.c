#include "supervisor/includes.h"

static bool is_on(void) {
    const char *flag = launch_flag("no-memory") ? "off" : launch_flag("experimental-memory");
    return matches("@(1|true|on)", either(flag, config_choose("KIGI_MEMORY", "memory.enabled")));
}

static struct strv *describe(void) {
    struct strv *pairs = PAIRS("kigi_home", launch.kigi_home, "identity", project_identity(),
        "session", journal_id, "on", TRUTH(is_on()));
    return strv_append(pairs, config_pairs(FROM_PERSON, "@(memory|compaction).*"));
}

void memory_tell_agent(void) {
    chan_send(agent.chan, SUP_MEMORY, LIST(describe()));
}

bool memory_writes_global(const char *job, const struct strv *arguments) {
    return streq(job, "memory_write") && pairs_is(arguments, "path", "global");
}

struct chan *memory_start(struct job *job) {
    const char *embedder = config_get("memory.embedding.model");
    if (!job->by_person && !is_on())
        return failure("memory is off: turn it on with /memory on, or --experimental-memory");
    strv_append(job->options, describe());
    struct chan *helper = job_in_helper(job, "kigi-memory");
    if (!is_empty(embedder) && pairs_get(job->arguments, "query"))
        model_connect_other(helper, SUP_EMBEDDER, embedder);
    return helper;
}

bool memory_on_request(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const char *job = msg_text(msg);
    const struct strv *arguments = msg_list(msg);
    const char *flusher = config_get("compaction.memory_flush.flush_model");
    if (streq(job, "flush_model") && flusher)
        model_connect_other(agent.chan, SUP_FLUSH_MODEL, flusher);
    else if (id > 0 && has_prefix(job, "memory_") && !memory_writes_global(job, arguments))
        errand_start(id, job, arguments, false);
    else
        return false;
    return true;
}

bool memory_command(const struct strv *words) {
    pairs_add(&launch.flags, "experimental-memory", words->item[0]);
    memory_tell_agent();
    return command_succeed("Memory is %s for this session%s.", is_on() ? "on" : "off",
        launch_flag("no-memory") ? ", by --no-memory" : "");
}
