#include "supervisor/includes.h"

static bool is_on(void) {
    const char *choice = launch_flag("experimental-memory");
    choice = choice ? choice : launch_variable("KIGI_MEMORY");
    return !launch_flag("no-memory") &&
        word_index(WORDS("1", "true", "on"), choice ? choice : config_get("memory.enabled")) >= 0;
}

static void describe(struct job *job) {
    strv_add_all(&job->options,
        WORDS("kigi_home", launch.kigi_home, "identity", project_identity(), "session",
            journal_id(), "on", is_on() ? "true" : "false"));
    job_add_settings(job, FROM_PERSON, "@(memory|compaction).*");
}

void memory_tell_agent(void) {
    struct job about = { 0 };
    describe(&about);
    chan_send(agent_chan(), SUP_MEMORY, LIST(&about.options));
    strv_free(&about.options);
}

bool memory_writes_global(const char *job, const struct strv *arguments) {
    return streq(job, "memory_write") && streq(pairs_get(arguments, "path"), "global");
}

struct chan *memory_start(struct job *job, char **cause) {
    const char *embedder = config_get("memory.embedding.model");
    if (!job->by_person && !is_on()) {
        fail(cause, "memory is off: turn it on with /memory on, or --experimental-memory");
        return NULL;
    }
    describe(job);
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
    if (streq(job, "flush_model") && flusher) {
        model_connect_other(agent_chan(), SUP_FLUSH_MODEL, flusher);
        return true;
    }
    if (id <= 0 || !has_prefix(job, "memory_") || memory_writes_global(job, arguments))
        return false;
    errand_start(id, job, arguments, false);
    return true;
}

bool memory_command(const struct strv *words, char **reply) {
    pairs_add(&launch.flags, "experimental-memory", words->item[0]);
    memory_tell_agent();
    *reply = xasprintf("Memory is %s for this session%s.", is_on() ? "on" : "off",
        launch_flag("no-memory") ? ", by --no-memory" : "");
    return true;
}

int memory_subcommand(void) {
    boundary_survey();
    return errand_run("memory");
}
