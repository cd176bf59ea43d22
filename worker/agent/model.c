#include "worker/agent/model.h"

#include "worker/agent/agent.h"
#include "worker/agent/fetch.h"
#include "worker/agent/wire/wire.h"

#define DEFAULT_WINDOW 200000

struct model model;
static struct model own; /* while another is borrowed */

static bool same_settings(const struct strv *a, const struct strv *b) {
    for (size_t i = 0; i < a->len && i < b->len; i++)
        if (!streq(a->item[i], b->item[i]))
            return false;
    return a->len == b->len;
}

static void adopt(const struct strv *settings) {
    const char *backend = pairs_get(settings, "api_backend");
    strv_free(&model.settings);
    strv_add_all(&model.settings, strv_items(settings));
    xreplace(&model.id, pairs_get(settings, "model"));
    model.wire = wire_find(backend);
    free(model.source);
    model.source = xasprintf("%s %s", model.wire ? model.wire->name : "", model_origin());
    model.dialect = dialect_find(pairs_get(settings, "provider"));
    model.quirks = model.dialect->quirks;
    model.effort = dialect_effort(pairs_text(settings, "effort"));
    model.listed_window = 0;
    model.revision++;
    if (model.effort >= 0 && model.dialect->effort_field == EFFORT_UNSUPPORTED) {
        agent_warn("%s takes no reasoning effort; it is left out", model_origin());
        model.quirks |= QUIRK_NO_EFFORT;
    }
}

void model_borrow(const struct strv *settings, int uplink) {
    own = model;
    model = (struct model){ 0 };
    adopt(settings);
    fetch_borrow(uplink);
}

void model_give_back(void) {
    strv_free(&model.settings);
    free(model.id);
    free(model.source);
    own.revision++; /* for whatever changed meanwhile */
    model = own;
    own = (struct model){ 0 };
    fetch_give_back();
}

bool model_refresh(char **cause) {
    if (agent.next_uplink >= 0 && own.source == NULL) {
        /* The same settings come again when only the uplink is new. */
        if (!same_settings(&model.settings, &agent.next_model))
            adopt(&agent.next_model);
        fetch_attach(agent.next_uplink);
        agent.next_uplink = -1;
    }
    const char *effort = pairs_text(&model.settings, "effort");
    if (model.source == NULL)
        return fail(cause, "no model is configured; see kigi models");
    if (model.wire == NULL)
        return fail(cause,
            "unknown api_backend \"%s\"; use chat_completions, responses or messages",
            pairs_text(&model.settings, "api_backend"));
    if (*effort && model.effort < 0)
        return fail(cause,
            "unknown effort \"%s\"; use none, minimal, low, medium, high, xhigh or max", effort);
    return true;
}

const char *model_origin(void) {
    return pairs_text(&model.settings, "origin");
}

const char *model_auth_hint(void) {
    static char *hint;
    const char *variable = pairs_text(&model.settings, "env_key");
    const char *account = pairs_text(&model.settings, "account");
    free(hint);
    if (pairs_get(&model.settings, "has_key"))
        hint = xasprintf("correct the api_key, env_key or extra_headers that %s is sent, "
                         "or remove it and run `kigi login %s`",
            pairs_text(&model.settings, "name"), account);
    else
        hint = xasprintf("run `kigi login %s`%s%s", account, *variable ? " or set " : "", variable);
    return hint;
}

int64_t model_window(void) {
    int64_t window = pairs_num(&model.settings, "context_window", model.listed_window);
    return window > 0 ? window : DEFAULT_WINDOW;
}

const char *model_effort(void) {
    if (model.effort < 0 || (model.quirks & QUIRK_NO_EFFORT))
        return NULL;
    return model.dialect->efforts[model.effort];
}
