#include "supervisor/includes.h"

#define GATHER_TIMEOUT_MS 10000

#define KEY_VARIABLES \
    "@(KIGI_AGENT_SECRET|@(KIGI|ANTHROPIC|OPENAI|XAI|KIGI_CODE_XAI|GEMINI|GOOGLE|DEEPSEEK|" \
    "MOONSHOT|MISTRAL|GROQ|OPENROUTER|TOGETHER|FIREWORKS|CEREBRAS)_API_KEY)"

static struct child gatherer;
static struct strv *entries;
static size_t count;

bool model_is_key_variable(const char *name) {
    CONFIG_EACH (setting, FROM_PERSON, "*")
        if (streq(setting->value, name) && has_suffix(setting->name, ".env_key"))
            return true;
    return matches(KEY_VARIABLES, name);
}

/* The origin selects a stored key and is held to the pin, so it must be that of the URL. */
static bool is_allowed(const char *url, const char *origin) {
    return strncasecmp(url, origin, strlen(origin)) == 0 && strchr("/?#", url[strlen(origin)]) &&
        site_allows_endpoint(url, origin);
}

static void settle(struct strv *model) {
    const char *url = pairs_text(model, "base_url"), *name = pairs_text(model, "name");
    char *fault = temp_text("\"%s\" is not among the allowed_endpoints of " REQUIREMENTS, name);
    pairs_add(model, "has_key", IF_SET(pairs_get(model, "key")));
    if (!pairs_get(model, "fault") && !is_allowed(url, pairs_text(model, "origin")))
        PAIRS_ADD(model, "fault", fault, "forbidden", "true");
}

static void on_gathered(void *context, struct msg *msg) {
    PAIRS_EACH (name, value, msg_list(msg)) {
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
}

static const struct route routes[] = { { PARSE_GATHERED, ANY_STATE, .take = on_gathered }, { 0 } };
static const struct peer peer = { "kigi-parse", routes };

void provider_preload(struct child *parser) {
    if (parser->chan == NULL)
        return;
    const struct strv *settings = revise_list(
        FROM_PERSON, "@(model?(s)|platforms|endpoints|auth|kigi_com_config|company|credentials).*");
    struct strv *variables = temp_list();
    STRV_EACH (variable, &launch.environment)
        if (matches("@(BROWSER|KIGI_@(+([A-Z_])_URL|AUTH_*|OIDC_*))=*", variable))
            strv_add(variables, variable);
    gatherer = *parser;
    *parser = (struct child){ 0 };
    chan_hand_over(gatherer.chan, &peer, NULL);
    chan_send(gatherer.chan, SUP_GATHER, LIST(settings), LIST(variables));
}

void provider_forget(void) {
    child_stop(&gatherer, false);
    while (count > 0)
        strv_free(&entries[--count]);
}

const struct strv *provider_next(const struct strv *after, const char *field, const char *value) {
    if (count == 0 && gatherer.chan == NULL) {
        struct child parser = child_start(&peer, NULL);
        provider_preload(&parser);
    }
    while (count == 0)
        if (!chan_wait(gatherer.chan, GATHER_TIMEOUT_MS) && count == 0)
            fatal("kigi-parse did not list the models");
    for (const struct strv *entry = after ? after + 1 : entries; entry < entries + count; entry++)
        if (pairs_is(entry, field, value))
            return entry;
    return NULL;
}

struct strv *provider_resolve(const char *name) {
    const char *rest = name, *prefix = temp_until(name, "/");
    const struct strv *entry = provider_next(NULL, "name", name);
    if (entry)
        rest = "";
    else if ((entry = provider_next(NULL, "prefix", prefix)))
        rest += strlen(prefix) + (name[strlen(prefix)] == '/');
    else if (!(entry = provider_next(NULL, "prefix", "gateway")))
        return failure("there is no model or provider \"%s\": kigi models lists them", name);
    if (pairs_get(entry, "fault"))
        return failure("%s", pairs_get(entry, "fault"));
    struct strv *model = temp_copy(entry);
    pairs_set(model, "name", name);
    return PAIRS_ADD(model, "model", *rest ? rest : NULL);
}
