#include "supervisor/includes.h"

enum { CRASH_LIMIT = 20, CALM_MS = 60000 };

static struct strv model; /* from provider_resolve() */
static struct uplink uplink;
static struct chan *connected_agent;
static bool listed, list_failed;

static bool is_offered(const struct strv *choice) {
    return !pairs_get(choice, "forbidden") &&
        (pairs_get(choice, "is_own") || auth_is_available(choice));
}

bool model_switch(const char *name) {
    name = either(name, config_get("models.default"));
    ENTRY_EACH (choice, "choice")
        name = !name && is_offered(choice) ? pairs_get(choice, "name") : name;
    if (name == NULL)
        return failure("no model is configured: run `kigi login`, export a provider's key such as "
                       "OPENAI_API_KEY, or add a [model.NAME] to %s/config.toml",
            launch.kigi_home);
    const struct strv *next = provider_resolve(name);
    return next && strv_set(&model, next);
}

void model_choose(const char *resumed) {
    require(model_switch(either(launch_flag("model"), resumed)));
}

const char *model_name(void) {
    return pairs_get(&model, "name");
}

static const char *effort(void) {
    return either(launch_flag("effort"), pairs_get(&model, "default_reasoning_effort"));
}

struct strv *model_status(void) {
    return PAIRS("model", model_name(), "effort", effort(), "context_window",
        temp_number(pairs_num(&model, "context_window", 200000)));
}

bool model_on_picked(void *context, struct msg *msg) {
    const char *id = msg_text(msg);
    if (pairs_get(&model, "model"))
        return false;
    pairs_set(&model, "name", temp_text("%s/%s", pairs_text(&model, "account"), id));
    pairs_add(&model, "model", id);
    ui_inform("using %s; choose another with -m", model_name());
    session_send_status();
    return true;
}

/* Starts an uplink, and sends the client its socket in a message of that type. */
static void introduce(struct chan *client, int type, struct uplink *to, const struct strv *entry) {
    struct strv *options = pairs_pick(entry,
        "*_url|api_backend|api_key_header|extra_headers.*|query_params.*|allow_http|"
        "inference_idle_timeout_secs|ca_file|client_cert|client_key|socket");
    const struct strv *routes = pairs_pick(entry, type == SUP_EMBEDDER ? "embed" : "models|infer");
    AUTO_CLOSE int fd = uplink_start(to, options, routes, NULL, -1);
    to->auth = to->service ? NULL : auth_new(entry);
    struct strv *pairs = pairs_pick(entry,
        "name|model|provider|origin|api_backend|context_window|temperature|top_p|"
        "max_completion_tokens|max_retries|web_search|account|env_key|has_key");
    pairs_add(pairs, "effort", type == SUP_MODEL ? effort() : NULL);
    chan_send(client, type, LIST(pairs), FD(fd));
}

void model_connect_other(struct chan *client, enum msg_type type, const char *name) {
    static struct uplink embedder, flusher;
    struct strv *settings = provider_resolve(name);
    if (settings == NULL)
        pairs_set(settings = temp_copy(&model), "model", name);
    introduce(client, type, type == SUP_EMBEDDER ? &embedder : &flusher, settings);
}

/* An uplink also ends by itself when the resolver's files are replaced, so only a burst counts. */
static void on_uplink_crashed(void) {
    static int64_t crashes, last;
    crashes = monotonic_ms() - last < CALM_MS ? crashes + 1 : 0;
    last = monotonic_ms();
    fatal_if(crashes > CRASH_LIMIT, "kigi-uplink keeps ending; set KIGI_LOG_FILE to see why");
    model_connect(connected_agent);
}

void model_connect(struct chan *client) {
    uplink.crashed = on_uplink_crashed;
    introduce(connected_agent = client, SUP_MODEL, &uplink, &model);
}

void model_disconnect(void) {
    connected_agent = NULL;
    uplink_stop(&uplink);
}

void model_on_list(void *context, struct msg *msg) {
    STRV_EACH (name, msg_list(msg))
        UI_ROW("models", "name", name, "origin", pairs_text(&model, "origin"));
    const char *error = msg_text(msg);
    if (*error)
        ui_tell(NOTICE_ERROR, error);
    list_failed |= *error != '\0';
    listed = true;
}

static void report_choice(const struct strv *choice) {
    const char *name = pairs_text(choice, "name");
    if (pairs_get(choice, "fault"))
        ui_tell(NOTICE_WARNING, pairs_get(choice, "fault"));
    else
        UI_ROW("models", "name", name, "origin", pairs_text(choice, "origin"), "default",
            streq(name, pairs_get(choice, "default")) ? "default" : "", "title",
            pairs_text(choice, "title"), "description", pairs_text(choice, "description"));
}

bool model_list(const struct strv *words) {
    ENTRY_EACH (choice, "choice")
        if (is_offered(choice))
            report_choice(choice);
    chan_send(pairs_get(&model, "has_provider") ? connected_agent : NULL, SUP_LIST_MODELS);
    return true;
}

static void on_lister_ended(void *context, const char *cause) {
    fatal("%s", either(cause, "kigi-agent ended unexpectedly"));
}

/* The list is a server's JSON, so an agent reads it. */
static void report_served_models(const char *provider) {
    static const struct route routes[2] = { { AGENT_MODELS, ANY_STATE, .take = model_on_list } };
    static const struct peer peer = { "kigi-agent", routes, on_lister_ended };
    require(model_switch(provider));
    struct child lister = child_start(&peer, NULL);
    pairs_set(&model, "max_retries", "0");
    pairs_set(&model, "inference_idle_timeout_secs", "20");
    chan_send(lister.chan, SUP_AGENT_SETUP, LIST(NULL));
    model_connect(lister.chan);
    chan_send(lister.chan, SUP_LIST_MODELS);
    listed = false;
    session_wait(&listed);
    model_disconnect();
    child_stop(&lister, false);
}

void model_report(void) {
    bool offered = launch.operands.len > 0;
    if (offered)
        report_served_models(launch.operands.item[0]);
    ENTRY_EACH (choice, "choice") {
        if (launch.operands.len > 0 || !is_offered(choice))
            continue;
        offered = true;
        if (pairs_get(choice, "is_entry"))
            report_choice(choice);
        else
            report_served_models(pairs_get(choice, "name"));
    }
    if (!offered)
        model_choose(NULL);
    session_exit(list_failed, NULL);
}
