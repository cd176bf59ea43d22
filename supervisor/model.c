#include "supervisor/includes.h"

#define CRASH_LIMIT 20
#define CALM_MS 60000

static struct strv model; /* from provider_resolve() */
static struct uplink uplink;
static struct chan *connected_agent;
static void (*reconnect)(void);
static bool listed, list_failed;

static bool is_offered(const struct strv *choice) {
    return !pairs_get(choice, "forbidden") &&
        (pairs_get(choice, "is_own") || auth_is_available(choice));
}

static const char *default_name(void) {
    const char *name = config_get("models.default");
    ENTRY_EACH (choice, "choice")
        name = !name && is_offered(choice) ? pairs_get(choice, "name") : name;
    return name;
}

bool model_switch(const char *name, char **cause) {
    AUTO_STRV struct strv next = { 0 };
    if (name == NULL && !(name = default_name()))
        return fail(cause,
            "no model is configured: run `kigi login`, export a provider's key such as "
            "OPENAI_API_KEY, or add a [model.NAME] to %s/config.toml",
            launch.kigi_home);
    if (!provider_resolve(name, &next, cause))
        return false;
    strv_free(&model);
    strv_add_all(&model, strv_items(&next));
    return true;
}

void model_choose(const char *resumed) {
    char *cause = NULL;
    if (!model_switch(launch_flag("model") ? launch_flag("model") : resumed, &cause))
        fatal("%s", cause);
}

const char *model_name(void) {
    return pairs_get(&model, "name");
}

static const char *effort(void) {
    const char *flag = launch_flag("effort");
    return flag ? flag : pairs_get(&model, "default_reasoning_effort");
}

void model_status(struct strv *pairs) {
    pairs_add(pairs, "model", model_name());
    pairs_add(pairs, "effort", effort());
    pairs_add_num(pairs, "context_window", pairs_num(&model, "context_window", 200000));
}

bool model_note_picked(const char *id) {
    if (pairs_get(&model, "model"))
        return false;
    AUTO_FREE char *name = xasprintf("%s/%s", pairs_text(&model, "account"), id);
    pairs_set(&model, "name", name);
    pairs_add(&model, "model", id);
    ui_notice(NOTICE_INFO, "using %s; choose another with -m", name);
    session_send_status();
    return true;
}

/* Starts an uplink, and sends the client its socket in a message of that type. */
static void introduce(
    struct chan *client, enum msg_type type, struct uplink *to, const struct strv *settings) {
    AUTO_STRV struct strv routes = { 0 }, pairs = { 0 };
    provider_pick(settings, type == SUP_EMBEDDER ? "embed" : "models|infer", &routes);
    provider_pick(settings,
        "*_url|api_backend|api_key_header|extra_headers.*|query_params.*|allow_http|"
        "inference_idle_timeout_secs|ca_file|client_cert|client_key",
        &to->options);
    xreplace(&to->service, pairs_get(settings, "socket"));
    to->auth = to->service ? NULL : auth_new(settings);
    AUTO_CLOSE int fd = uplink_start(to, &routes, &(struct strv){ 0 }, -1);
    pairs_add(&pairs, "effort", type == SUP_MODEL ? effort() : NULL);
    provider_pick(settings,
        "name|model|provider|origin|api_backend|context_window|temperature|top_p|"
        "max_completion_tokens|max_retries|web_search|account|env_key|has_key",
        &pairs);
    chan_send(client, type, LIST(&pairs), FD(fd));
}

void model_connect_other(struct chan *client, enum msg_type type, const char *name) {
    static struct uplink embedder, flusher;
    struct uplink *to = type == SUP_EMBEDDER ? &embedder : &flusher;
    AUTO_STRV struct strv settings = { 0 };
    AUTO_FREE char *cause = NULL;
    if (!provider_resolve(name, &settings, &cause)) {
        strv_add_all(&settings, strv_items(&model));
        pairs_set(&settings, "model", name);
    }
    uplink_stop(to);
    introduce(client, type, to, &settings);
}

/* An uplink also ends by itself when the resolver's files are replaced, so only a burst counts. */
static void on_uplink_crashed(void) {
    static int64_t crashes, last;
    crashes = monotonic_ms() - last < CALM_MS ? crashes + 1 : 0;
    last = monotonic_ms();
    if (crashes > CRASH_LIMIT)
        fatal("kigi-uplink keeps ending; set KIGI_LOG_FILE to see why");
    if (reconnect)
        reconnect();
}

void model_connect(struct chan *agent, void (*again)(void)) {
    model_disconnect();
    connected_agent = agent;
    reconnect = again;
    uplink.crashed = on_uplink_crashed;
    introduce(agent, SUP_MODEL, &uplink, &model);
}

void model_disconnect(void) {
    connected_agent = NULL;
    uplink_stop(&uplink);
}

bool model_on_list(void *context, struct msg *msg) {
    const struct strv *names = msg_list(msg);
    const char *error = msg_text(msg);
    STRV_EACH (name, names)
        UI_ROW("models", "name", name, "origin", pairs_text(&model, "origin"));
    if (*error)
        ui_notice(NOTICE_ERROR, "%s", error);
    list_failed |= *error != '\0';
    listed = true;
    return true;
}

static void report_choice(const struct strv *choice) {
    const char *name = pairs_text(choice, "name");
    if (pairs_get(choice, "fault"))
        ui_notice(NOTICE_WARNING, "%s", pairs_get(choice, "fault"));
    else
        UI_ROW("models", "name", name, "origin", pairs_text(choice, "origin"), "default",
            streq(name, pairs_get(choice, "default")) ? "default" : "", "title",
            pairs_text(choice, "title"), "description", pairs_text(choice, "description"));
}

bool model_list(const struct strv *words, char **reply) {
    ENTRY_EACH (choice, "choice")
        if (is_offered(choice))
            report_choice(choice);
    if (pairs_get(&model, "has_provider"))
        chan_send(connected_agent, SUP_LIST_MODELS);
    return true;
}

static void on_lister_ended(void *context, const char *cause) {
    fatal("%s", cause ? cause : "kigi-agent ended unexpectedly");
}

/* The list is a server's JSON, so an agent reads it. */
static void report_served_models(const char *provider) {
    static const struct route routes[] = { { AGENT_MODELS, ANY_STATE, model_on_list }, { 0 } };
    static const struct peer peer = { "kigi-agent", routes, on_lister_ended };
    char *cause = NULL;
    if (!model_switch(provider, &cause))
        fatal("%s", cause);
    struct child agent = child_start(&peer, NULL, false);
    pairs_set(&model, "max_retries", "0");
    pairs_set(&model, "inference_idle_timeout_secs", "20");
    chan_send(agent.chan, SUP_AGENT_SETUP, LIST_OF(WORDS(NULL)));
    model_connect(agent.chan, NULL);
    chan_send(agent.chan, SUP_LIST_MODELS);
    listed = false;
    session_wait(&listed);
    model_disconnect();
    child_stop(&agent, false);
}

int model_report(void) {
    if (launch.operands.len > 0) {
        report_served_models(launch.operands.item[0]);
        return list_failed;
    }
    size_t offered = 0;
    ENTRY_EACH (choice, "choice") {
        if (!is_offered(choice))
            continue;
        offered++;
        if (pairs_get(choice, "is_entry"))
            report_choice(choice);
        else
            report_served_models(pairs_get(choice, "name"));
    }
    if (offered == 0)
        model_choose(NULL);
    return list_failed;
}
