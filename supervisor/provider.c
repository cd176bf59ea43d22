#include "supervisor/includes.h"

#define GATHER_TIMEOUT_MS 10000

static const char *const key_variables[] = { "KIGI_API_KEY", "KIGI_AGENT_SECRET",
    "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "XAI_API_KEY", "KIGI_CODE_XAI_API_KEY", "GEMINI_API_KEY",
    "GOOGLE_API_KEY", "DEEPSEEK_API_KEY", "MOONSHOT_API_KEY", "MISTRAL_API_KEY", "GROQ_API_KEY",
    "OPENROUTER_API_KEY", "TOGETHER_API_KEY", "FIREWORKS_API_KEY", "CEREBRAS_API_KEY", NULL };

static struct child gatherer;
static struct strv *entries;
static size_t count;

bool model_is_key_variable(const char *name) {
    CONFIG_EACH (setting, FROM_PERSON, NULL)
        if (streq(setting->value, name) && has_suffix(setting->name, ".env_key"))
            return true;
    return word_index(key_variables, name) >= 0;
}

/* The origin selects a stored key and is held to the pin, so it must be that of the URL. */
static bool is_allowed(const char *url, const char *origin) {
    return strncasecmp(url, origin, strlen(origin)) == 0 && strchr("/?#", url[strlen(origin)]) &&
        site_allows_endpoint(url, origin);
}

static void settle(struct strv *model) {
    pairs_add(model, "has_key", pairs_get(model, "key") ? "true" : NULL);
    if (pairs_get(model, "fault") ||
        is_allowed(pairs_text(model, "base_url"), pairs_text(model, "origin")))
        return;
    AUTO_FREE char *fault =
        xasprintf("\"%s\" is not among the allowed_endpoints of /etc/kigi/requirements.toml",
            pairs_text(model, "name"));
    strv_add_all(model, WORDS("fault", fault, "forbidden", "true"));
}

static bool on_gathered(void *context, struct msg *msg) {
    const struct strv *pairs = msg_list(msg);
    PAIRS_EACH (name, value, pairs) {
        if (streq(name, "entry") || count == 0) {
            entries = xreallocarray(entries, count + 1, sizeof(*entries));
            entries[count++] = (struct strv){ 0 };
        }
        if (*name != '$')
            pairs_add(&entries[count - 1], name, value);
        else if (launch_variable(value) && model_is_key_variable(value))
            pairs_add(&entries[count - 1], name + 1, launch_variable(value));
    }
    for (size_t i = 0; i < count; i++)
        settle(&entries[i]);
    child_stop(&gatherer, false);
    return true;
}

static const struct route routes[] = { { PARSE_GATHERED, ANY_STATE, on_gathered }, { 0 } };
static const struct peer peer = { "kigi-parse", routes };

void provider_preload(struct child *parser) {
    AUTO_STRV struct strv settings = { 0 }, variables = { 0 };
    if (parser->chan == NULL)
        return;
    revise_list(FROM_PERSON,
        "@(model?(s)|platforms|endpoints|auth|kigi_com_config|company|credentials).*", &settings);
    STRV_EACH (variable, &launch.environment)
        if (!fnmatch("@(BROWSER|KIGI_@(+([A-Z_])_URL|AUTH_*|OIDC_*))=*", variable, FNM_EXTMATCH))
            strv_add(&variables, variable);
    gatherer = *parser;
    *parser = (struct child){ 0 };
    chan_hand_over(gatherer.chan, &peer, NULL);
    chan_send(gatherer.chan, SUP_GATHER, LIST(&settings), LIST(&variables));
}

void provider_forget(void) {
    child_stop(&gatherer, false);
    while (count > 0)
        strv_free(&entries[--count]);
}

const struct strv *provider_next(const struct strv *after, const char *field, const char *value) {
    if (count == 0 && gatherer.chan == NULL) {
        struct child parser = child_start(&peer, NULL, false);
        provider_preload(&parser);
    }
    while (count == 0)
        if (!chan_wait(gatherer.chan, GATHER_TIMEOUT_MS) && count == 0)
            fatal("kigi-parse did not list the models");
    for (const struct strv *entry = after ? after + 1 : entries; entry < entries + count; entry++)
        if (streq(pairs_get(entry, field), value))
            return entry;
    return NULL;
}

bool provider_resolve(const char *name, struct strv *model, char **cause) {
    const char *rest = name;
    AUTO_FREE char *prefix = xstrndup(name, strcspn(name, "/"));
    const struct strv *entry = provider_next(NULL, "name", name);
    if (entry)
        rest = "";
    else if ((entry = provider_next(NULL, "prefix", prefix)))
        rest += strlen(prefix) + (name[strlen(prefix)] == '/');
    else if (!(entry = provider_next(NULL, "prefix", "gateway")))
        return fail(cause, "there is no model or provider \"%s\": kigi models lists them", name);
    if (pairs_get(entry, "fault"))
        return fail(cause, "%s", pairs_get(entry, "fault"));
    strv_add_all(model, strv_items(entry));
    pairs_set(model, "name", name);
    pairs_add(model, "model", *rest ? rest : NULL);
    return true;
}

void provider_pick(const struct strv *model, const char *names, struct strv *picked) {
    AUTO_FREE char *pattern = xasprintf("@(%s)", names);
    PAIRS_EACH (name, value, model)
        if (fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            pairs_add(picked, name, value);
}
