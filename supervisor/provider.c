#include "supervisor/includes.h"

#define GATEWAY "gateway"

/* In the order of preference when several have a key. */
static const struct provider {
    const char *id, *base_url, *variables, *api_backend;
} providers[] = {
    { "anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "messages" },
    { "openai", "https://api.openai.com/v1", "OPENAI_API_KEY", "responses" },
    { "xai", "https://api.x.ai/v1", "XAI_API_KEY KIGI_CODE_XAI_API_KEY" },
    { "google", "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY GOOGLE_API_KEY" },
    { "deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY" },
    { "moonshot", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY" },
    { "mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY" },
    { "groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY" },
    { "openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY" },
    { "together", "https://api.together.xyz/v1", "TOGETHER_API_KEY" },
    { "fireworks", "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY" },
    { "cerebras", "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY" },
    { "ollama", "http://127.0.0.1:11434/v1", "" },
};

/* Variables that outrank [auth] and [kigi_com_config]. */
static const char *const sign_in_variables[][2] = {
    { "auth_provider_command", "KIGI_AUTH_PROVIDER_COMMAND" },
    { "auth_provider_label", "KIGI_AUTH_PROVIDER_LABEL" },
    { "auth_token_ttl", "KIGI_AUTH_TOKEN_TTL" },
    { "oidc.issuer", "KIGI_OIDC_ISSUER" },
    { "oidc.client_id", "KIGI_OIDC_CLIENT_ID" },
};

static const struct provider *built_in(const char *id) {
    for (size_t i = 0; i < NITEMS(providers); i++)
        if (streq(providers[i].id, id))
            return &providers[i];
    return NULL;
}

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static const char *exported_gateway(void) {
    return either(
        launch_variable("KIGI_MODELS_BASE_URL"), launch_variable("KIGI_CLI_CHAT_PROXY_BASE_URL"));
}

static const char *base_url_of(const char *id) {
    const char *url = config_get("platforms.%s.base_url", id);
    if (streq(id, GATEWAY))
        return either(exported_gateway(), either(url, config_get("endpoints.models_base_url")));
    return url || !built_in(id) ? url : built_in(id)->base_url;
}

/* Everything before the path. kigi-uplink refuses a URL with a user in that part. */
static char *origin_of(const char *url) {
    if (has_prefix(url, "unix:"))
        return xstrdup(url);
    const char *host = strstr(url, "://");
    char *origin = xstrndup(url, host ? host + 3 - url + strcspn(host + 3, "/?#") : 0);
    for (char *letter = origin; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return origin;
}

static bool same_origin(const char *a, const char *b) {
    AUTO_FREE char *first = a ? origin_of(a) : NULL, *second = origin_of(b);
    return streq(first, second);
}

static void list_sections(const char *table, struct strv *names) {
    CONFIG_EACH (setting, FROM_PERSON, NULL)
        if (setting->key.len > 2 && streq(setting->key.item[0], table))
            strv_add_once(names, setting->key.item[1]);
}

void provider_list(struct strv *ids, bool with_models) {
    list_sections(with_models ? "model" : NULL, ids);
    if (base_url_of(GATEWAY))
        strv_add_once(ids, GATEWAY);
    list_sections("platforms", ids);
    for (size_t i = 0; i < NITEMS(providers); i++)
        strv_add_once(ids, providers[i].id);
}

/* Adds the settings of [table], or of [table.name], the user's before the managed ones. */
static void add_section(struct strv *model, const char *table, const char *name) {
    AUTO_FREE char *prefix = xasprintf(name ? "%s.%s." : "%s.", table, name);
    for (unsigned origin = FROM_USER; origin >= FROM_MANAGED; origin >>= 1)
        CONFIG_EACH (setting, origin, NULL)
            if (has_prefix(setting->name, prefix) && (!name || streq(setting->key.item[1], name)))
                pairs_add(model, setting->name + strlen(prefix), setting->value);
}

void provider_pick(const struct strv *model, const char *names, struct strv *picked) {
    AUTO_FREE char *pattern = xasprintf("@(%s)", names);
    PAIRS_EACH (name, value, model)
        if (fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            pairs_add(picked, name, value);
}

static void mark(struct strv *model, const char *name, bool present) {
    pairs_add(model, name, present ? "true" : NULL);
}

static void settle_key(struct strv *model, const char *rank) {
    const char *key = NULL;
    PAIRS_EACH (name, value, model)
        if (is_empty(key) && streq(name, "api_key"))
            key = value;
    PAIRS_EACH (name, value, model)
        if (is_empty(key) && streq(name, "env_key"))
            key = launch_variable(value);
    pairs_add(model, rank, is_empty(key) ? NULL : key);
}

static void add_provider(struct strv *model, const char *id) {
    const struct provider *row = built_in(id);
    bool has_own_url = pairs_get(model, "base_url") != NULL;
    strv_add_all(model,
        WORDS("provider", id, "account", id, "has_provider", "true", "base_url", base_url_of(id)));
    add_section(model, "platforms", id);
    mark(model, "built_in", row);
    pairs_add(model, "api_backend", row && !has_own_url ? row->api_backend : NULL);

    /* Exported together with a gateway, xAI's variables hold the key of that gateway alone. */
    AUTO_STRV struct strv variables = { 0 };
    const char *names = row ? row->variables : "";
    mark(model, "needs_key", *names);
    if (exported_gateway() && word_index(WORDS(GATEWAY, "xai"), id) >= 0)
        names = row ? "" : built_in("xai")->variables;
    strv_split(&variables, streq(id, GATEWAY) ? "KIGI_API_KEY" : "", " ");
    strv_split(&variables, names, " ");
    STRV_EACH (variable, &variables)
        pairs_add(model, "env_key", variable);
}

/* The provider whose key may go to this URL, if there is one. */
static void add_provider_at(struct strv *model, const char *url) {
    AUTO_STRV struct strv ids = { 0 };
    strv_add(&ids, pairs_text(model, "provider"));
    provider_list(&ids, false);
    STRV_EACH (id, &ids)
        if (!pairs_get(model, "account") && same_origin(base_url_of(id), url))
            add_provider(model, id);
}

static bool add_provider_named(struct strv *model, const char *name) {
    size_t len = strcspn(name, "/");
    AUTO_FREE char *prefix = xstrndup(name, len);
    const char *id = pairs_get(model, "provider");
    if (id == NULL && base_url_of(prefix)) {
        id = prefix;
        name += len + (name[len] == '/');
    }
    if (!base_url_of(id = id ? id : GATEWAY))
        return false;
    pairs_add(model, "model", *name ? name : NULL);
    add_provider(model, id);
    return true;
}

/* Whether there is no doubt which endpoint the company's sign-in is for. */
static bool is_the_company_endpoint(const char *url) {
    if (base_url_of(GATEWAY))
        return same_origin(base_url_of(GATEWAY), url);
    int here = 0, elsewhere = 0;
    CONFIG_EACH (setting, FROM_PERSON, NULL)
        if (has_suffix(setting->name, ".base_url"))
            ++*(same_origin(setting->value, url) ? &here : &elsewhere);
    return here && !elsewhere;
}

static bool has_sign_in(const struct strv *model) {
    return pairs_get(model, "auth_provider_command") || pairs_get(model, "oidc.client_id");
}

static void add_company_settings(struct strv *model, bool beyond_doubt) {
    add_section(model, "endpoints", NULL);
    if (has_sign_in(model))
        return;
    for (size_t i = 0; i < NITEMS(sign_in_variables); i++)
        pairs_add(model, sign_in_variables[i][0], launch_variable(sign_in_variables[i][1]));
    add_section(model, "auth", NULL);
    add_section(model, "kigi_com_config", NULL);
    mark(model, beyond_doubt ? "is_company" : "needs_login", has_sign_in(model));
}

bool provider_resolve(const char *name, struct strv *model, char **cause) {
    pairs_add(model, "name", name);
    add_section(model, "model", name);
    mark(model, "is_entry", model->len > 2);
    pairs_add(model, "title", config_get("model.%s.name", name));
    settle_key(model, "key");
    if (pairs_get(model, "base_url")) {
        add_provider_at(model, pairs_get(model, "base_url"));
        strv_add_all(model, WORDS("model", name, "account", name));
    } else if (!add_provider_named(model, name)) {
        return fail(cause,
            model->len > 2 ? "the model \"%s\" needs a base_url or a provider"
                           : "there is no model or provider \"%s\": kigi models lists them",
            name);
    }
    AUTO_FREE char *origin = origin_of(pairs_text(model, "base_url"));
    if (has_prefix(origin, "unix:"))
        pairs_add(model, "socket", origin + strlen("unix:"));
    else if (fnmatch("http?(s)://+([!@])", origin, FNM_EXTMATCH) != 0)
        return fail(
            cause, "the base_url of \"%s\" must be an http or https URL without a user", name);
    pairs_add(model, "origin", origin);
    if (!site_allows_endpoint(pairs_text(model, "base_url"), origin)) {
        pairs_add(model, "forbidden", "true");
        return fail(cause,
            "\"%s\" is not among the allowed_endpoints of /etc/kigi/requirements.toml", name);
    }

    bool is_gateway = streq(pairs_get(model, "account"), GATEWAY);
    bool beyond_doubt = is_the_company_endpoint(origin);
    if (is_gateway)
        pairs_add(model, "list_url",
            either(
                launch_variable("KIGI_MODELS_LIST_URL"), config_get("endpoints.models_list_url")));
    if (!pairs_get(model, "built_in"))
        add_company_settings(model, beyond_doubt);
    pairs_add(model, "ca_file", config_get("endpoints.ca_file"));
    add_section(model, "models", NULL);
    /* kigi-parse moves a header of [models] here if its name suggests a credential. */
    if (beyond_doubt)
        add_section(model, "company", NULL);
    pairs_add(model, "api_backend", "chat_completions");
    settle_key(model, "fallback_key");

    AUTO_STRV struct strv keys = { 0 };
    provider_pick(model, "key|extra_headers.@(authorization|x-api-key|api-key)", &keys);
    mark(model, "has_key", keys.len > 0);
    mark(model, "has_command", pairs_get(model, "auth_provider_command"));
    mark(model, "needs_key",
        (pairs_get(model, "env_key") && !is_gateway) ||
            (pairs_get(model, "oidc.client_id") && !pairs_get(model, "needs_login")));
    return true;
}

bool model_is_key_variable(const char *name) {
    AUTO_STRV struct strv names = { 0 };
    strv_add_all(&names, WORDS("KIGI_API_KEY", "KIGI_AGENT_SECRET"));
    for (size_t i = 0; i < NITEMS(providers); i++)
        strv_split(&names, providers[i].variables, " ");
    CONFIG_EACH (setting, FROM_PERSON, NULL)
        if (has_suffix(setting->name, ".env_key"))
            strv_add(&names, setting->value);
    return strv_has(&names, name);
}
