#include "worker/parse/provider.h"

#include <ctype.h>
#include <fnmatch.h>

#include "worker/parse/person.h"

#define GATEWAY "gateway"

/*
 * In the order of preference when several have a key. The supervisor reads a variable only if
 * model_is_key_variable() keeps it from tools, so a new one belongs there too.
 */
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

static struct strv provider_ids;
static char *company_origin; /* if there is no doubt which endpoint the company's sign-in is for */

static const struct provider *built_in(const char *id) {
    for (size_t i = 0; i < NITEMS(providers); i++)
        if (streq(providers[i].id, id))
            return &providers[i];
    return NULL;
}

static const char *exported_gateway(void) {
    return either(
        person_variable("KIGI_MODELS_BASE_URL"), person_variable("KIGI_CLI_CHAT_PROXY_BASE_URL"));
}

static const char *base_url_of(const char *id) {
    const char *url = person_get("platforms.%s.base_url", id);
    if (streq(id, GATEWAY))
        return either(exported_gateway(), either(url, person_get("endpoints.models_base_url")));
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

static void list_sections(const char *prefix, struct strv *names) {
    CONFIG_EACH (setting)
        if (setting->section && has_prefix(setting->name, prefix))
            strv_add_once(names, setting->section);
}

/* The gateway, the configured providers and the rest. */
static void list_providers(struct strv *ids) {
    if (base_url_of(GATEWAY))
        strv_add_once(ids, GATEWAY);
    list_sections("platforms.", ids);
    for (size_t i = 0; i < NITEMS(providers); i++)
        strv_add_once(ids, providers[i].id);
}

static void mark(struct strv *model, const char *name, bool present) {
    pairs_add(model, name, present ? "true" : NULL);
}

/* An api_key outranks the variables, whose values only the supervisor sees. */
static void add_keys(struct strv *model, const char *rank) {
    AUTO_STRV struct strv keys = { 0 };
    AUTO_FREE char *from_variable = xasprintf("$%s", rank);
    PAIRS_EACH (name, value, model)
        if (keys.len == 0 && *value && streq(name, "api_key"))
            pairs_add(&keys, rank, value);
    PAIRS_EACH (name, value, model)
        if (streq(name, "env_key"))
            pairs_add(&keys, from_variable, value);
    strv_add_all(model, strv_items(&keys));
}

static void add_provider(struct strv *model, const char *id) {
    const struct provider *row = built_in(id);
    bool has_own_url = pairs_get(model, "base_url") != NULL;
    strv_add_all(model,
        WORDS("provider", id, "account", id, "has_provider", "true", "base_url", base_url_of(id)));
    person_add_section(model, "platforms", id);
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
    const char *named = pairs_text(model, "provider");
    if (same_origin(base_url_of(named), url))
        add_provider(model, named);
    STRV_EACH (id, &provider_ids)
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

/* The gateway's, or else the one that all configured endpoints share, or NULL. */
static char *find_company_origin(void) {
    const char *sole = NULL;
    if (base_url_of(GATEWAY))
        return origin_of(base_url_of(GATEWAY));
    CONFIG_EACH (setting) {
        if (!has_suffix(setting->name, ".base_url"))
            continue;
        if (sole && !same_origin(sole, setting->value))
            return NULL;
        sole = setting->value;
    }
    return sole ? origin_of(sole) : NULL;
}

static bool has_sign_in(const struct strv *model) {
    return pairs_get(model, "auth_provider_command") || pairs_get(model, "oidc.client_id");
}

static void add_company_settings(struct strv *model, bool beyond_doubt) {
    person_add_section(model, "endpoints", NULL);
    if (has_sign_in(model))
        return;
    for (size_t i = 0; i < NITEMS(sign_in_variables); i++)
        pairs_add(model, sign_in_variables[i][0], person_variable(sign_in_variables[i][1]));
    person_add_section(model, "auth", NULL);
    person_add_section(model, "kigi_com_config", NULL);
    mark(model, beyond_doubt ? "is_company" : "needs_login", has_sign_in(model));
}

static bool has_key_header(const struct strv *model) {
    const char *pattern = "extra_headers.@(authorization|x-api-key|api-key)";
    PAIRS_EACH (name, value, model)
        if (fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static void add_defaults(struct strv *model, const char *origin) {
    bool is_gateway = streq(pairs_get(model, "account"), GATEWAY);
    bool beyond_doubt = streq(company_origin, origin);
    if (is_gateway)
        pairs_add(model, "list_url",
            either(
                person_variable("KIGI_MODELS_LIST_URL"), person_get("endpoints.models_list_url")));
    if (!pairs_get(model, "built_in"))
        add_company_settings(model, beyond_doubt);
    pairs_add(model, "ca_file", person_get("endpoints.ca_file"));
    person_add_section(model, "models", NULL);
    /* settings.c moves a header of [models] here if its name suggests a credential. */
    if (beyond_doubt)
        person_add_section(model, "company", NULL);
    pairs_add(model, "api_backend", "chat_completions");
    add_keys(model, "fallback_key");
    mark(model, "has_key", has_key_header(model));
    mark(model, "has_command", pairs_get(model, "auth_provider_command"));
    mark(model, "needs_key",
        (pairs_get(model, "env_key") && !is_gateway) ||
            (pairs_get(model, "oidc.client_id") && !pairs_get(model, "needs_login")));
}

static void add_routes(struct strv *model) {
    const char *backend = pairs_text(model, "api_backend");
    bool is_paged = streq(pairs_get(model, "account"), "anthropic");
    AUTO_FREE char *infer =
        xasprintf("POST %s", streq(backend, "chat_completions") ? "chat/completions" : backend);
    pairs_add(model, "models", is_paged ? "GET models?limit=1000" : "GET models");
    pairs_add(model, "infer", infer);
    pairs_add(model, "embed", "POST embeddings");
}

/* Completes a model whose endpoint is known. */
static bool finish(struct strv *model, const char *name, char **cause) {
    AUTO_FREE char *origin = origin_of(pairs_text(model, "base_url"));
    if (has_prefix(origin, "unix:"))
        pairs_add(model, "socket", origin + strlen("unix:"));
    else if (fnmatch("http?(s)://+([!@])", origin, FNM_EXTMATCH) != 0)
        return fail(
            cause, "the base_url of \"%s\" must be an http or https URL without a user", name);
    pairs_add(model, "origin", origin);
    add_defaults(model, origin);
    add_routes(model);
    AUTO_FREE char *line = xasprintf("%-12s %s", pairs_text(model, "account"),
        either(pairs_get(model, "auth_provider_label"), origin));
    pairs_add(model, "menu_line", line);
    return true;
}

static bool resolve(struct strv *model, const char *name, char **cause) {
    person_add_section(model, "model", name);
    bool is_entry = model->len > 0;
    mark(model, "is_entry", is_entry);
    pairs_add(model, "title", person_get("model.%s.name", name));
    add_keys(model, "key");
    if (pairs_get(model, "base_url")) {
        add_provider_at(model, pairs_get(model, "base_url"));
        strv_add_all(model, WORDS("model", name, "account", name));
    } else if (!add_provider_named(model, name)) {
        return fail(cause,
            is_entry ? "the model \"%s\" needs a base_url or a provider"
                     : "there is no model or provider \"%s\": kigi models lists them",
            name);
    }
    return finish(model, name, cause);
}

static void add_entry(struct strv *out, const char *kind, const char *name) {
    AUTO_STRV struct strv model = { 0 };
    AUTO_FREE char *cause = NULL;
    if (streq(kind, "shadowed")) {
        add_provider(&model, name);
        finish(&model, name, &cause);
    } else {
        resolve(&model, name, &cause);
    }
    bool is_bare = !pairs_get(&model, "is_entry") && base_url_of(name);
    strv_add_all(out, WORDS("entry", kind, "name", name));
    pairs_add(out, "prefix", is_bare ? name : NULL);
    pairs_add(out, "fault", cause);
    mark(out, "is_own", cause || pairs_get(&model, "is_entry") || !pairs_get(&model, "built_in"));
    strv_add_all(out, strv_items(&model));
}

void provider_gather(struct strv *out) {
    AUTO_STRV struct strv models = { 0 };
    list_sections("model.", &models);
    list_providers(&provider_ids);
    company_origin = find_company_origin();
    STRV_EACH (name, &models)
        add_entry(out, "choice", name);
    STRV_EACH (id, &provider_ids)
        if (!strv_has(&models, id))
            add_entry(out, "choice", id);
        else if (base_url_of(id))
            add_entry(out, "shadowed", id);
    strv_free(&provider_ids);
    xreplace(&company_origin, NULL);
}
