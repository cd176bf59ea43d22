#include "supervisor/model.h"

#include "lib/log.h"
#include "supervisor/config.h"
#include "supervisor/launch.h"
#include "supervisor/provider.h"
#include "supervisor/session.h"
#include "supervisor/ui.h"
#include "supervisor/uplink.h"

static struct {
	char *name, *id; /* id is NULL until the agent has picked one */
	const struct provider *provider;
	const char *base_url, *backend, *key;
	struct uplink uplink;
} model;

static const char *default_name(void)
{
	if (config_get("models.default"))
		return config_get("models.default");
	CONFIG_EACH (setting, FROM_PERSON, NULL)
		if (setting->key.len > 2 && streq(setting->key.item[0], "model"))
			return setting->key.item[1];
	for (const struct provider *provider = providers; provider->id; provider++)
		if (provider_key(provider))
			return provider->id;
	return NULL;
}

static const char *own_key(const char *name)
{
	AUTO_FREE char *variables = xasprintf("model.%s.env_key", name);
	const char *key = config_get("model.%s.api_key", name);
	CONFIG_EACH (variable, FROM_PERSON, variables)
		key = key ? key : launch_variable(variable->value);
	return key;
}

bool model_switch(const char *name, char **cause)
{
	if (!(name = name ? name : default_name()))
		return fail(cause,
		    "no model is configured: export a provider's key, such as OPENAI_API_KEY, or "
		    "add a "
		    "[model.NAME] to %s/config.toml",
		    launch.kigi_home);
	const char *base_url = config_get("model.%s.base_url", name),
		   *id = config_get("model.%s.model", name);
	const char *backend = config_get("model.%s.api_backend", name), *slash = strchr(name, '/');
	AUTO_FREE char *prefix = xstrndup(name, strcspn(name, "/"));
	const struct provider *provider = base_url ? NULL : provider_find(prefix);
	if (base_url == NULL && provider == NULL)
		return fail(
		    cause, "unknown model \"%s\": use provider/model, or see `kigi models`", name);
	xreplace(&model.id, id ? id : base_url ? name : slash ? slash + 1 : NULL);
	model.key = own_key(name) || base_url ? own_key(name) : provider_key(provider);
	model.provider = provider;
	model.base_url = base_url ? base_url : provider_base_url(provider);
	model.backend = backend ? backend : provider ? provider->api_backend : "chat_completions";
	xreplace(&model.name, name);
	return true;
}

void model_choose(const char *resumed)
{
	char *cause = NULL;
	if (!model_switch(launch_flag("model") ? launch_flag("model") : resumed, &cause))
		fatal("%s", cause);
}

const char *model_name(void)
{
	return model.name;
}

static const char *setting_of(const char *key)
{
	const char *own = config_get("model.%s.%s", model.name, key);
	return own ? own : config_get("models.%s", key);
}

void model_status(struct strv *pairs)
{
	pairs_add(pairs, "model", model.name);
	pairs_add(pairs, "effort",
	    launch_flag("effort") ? launch_flag("effort")
				  : config_get("models.default_reasoning_effort"));
	pairs_add(pairs, "context_window",
	    setting_of("context_window") ? setting_of("context_window") : "200000");
}

bool model_note_picked(const char *id)
{
	if (model.id || !model.provider)
		return false;
	model.id = xstrdup(id);
	free(model.name);
	model.name = xasprintf("%s/%s", model.provider->id, id);
	ui_notice(NOTICE_INFO, "using %s; choose another with -m", model.name);
	session_send_status();
	return true;
}

void model_connect(struct chan *agent, void (*again)(void))
{
	AUTO_STRV struct strv routes = { 0 }, headers = { 0 }, pairs = { 0 };
	bool messages = streq(model.backend, "messages");
	int len = (int)strlen(model.base_url) - has_suffix(model.base_url, "/");
	strv_add(&routes, "infer");
	strv_adopt(&routes,
	    xasprintf("POST %.*s/%s", len, model.base_url,
		streq(model.backend, "chat_completions") ? "chat/completions" : model.backend));
	strv_add(&routes, "models");
	strv_adopt(&routes, xasprintf("GET %.*s/models", len, model.base_url));
	if (messages)
		strv_add(&headers, "anthropic-version: 2023-06-01");
	model_disconnect();
	model.uplink.crashed = again;
	free(model.uplink.key_header);
	model.uplink.key_header = model.key
	    ? xasprintf("%s%s", messages ? "x-api-key: " : "Authorization: Bearer ", model.key)
	    : NULL;
	AUTO_CLOSE int client = uplink_start(&model.uplink, &routes, &headers, -1);

	pairs_add(&pairs, "name", model.name);
	pairs_add(&pairs, "model", model.id);
	pairs_add(&pairs, "provider", model.provider ? model.provider->id : NULL);
	pairs_add(&pairs, "origin", model.base_url);
	pairs_add(&pairs, "api_backend", model.backend);
	pairs_add(&pairs, "effort",
	    launch_flag("effort") ? launch_flag("effort")
				  : config_get("models.default_reasoning_effort"));
	for (const char *const *key = WORDS(
		 "context_window", "max_completion_tokens", "temperature", "top_p", "max_retries");
	     *key; key++)
		pairs_add(&pairs, *key, setting_of(*key));
	chan_send(agent, SUP_MODEL, LIST(&pairs), FD(client));
}

void model_disconnect(void)
{
	uplink_stop(&model.uplink);
}

bool model_is_key_variable(const char *name)
{
	AUTO_STRV struct strv variables = { 0 };
	for (const struct provider *provider = providers; provider->id; provider++)
		strv_split(&variables, provider->key_variables, " ");
	CONFIG_EACH (setting, FROM_PERSON, NULL)
		if (has_suffix(setting->name, ".env_key"))
			strv_add(&variables, setting->value);
	return strv_has(&variables, name);
}

int model_report(void)
{
	CONFIG_EACH (setting, FROM_PERSON, NULL)
		if (setting->key.len == 3 && streq(setting->key.item[0], "model") &&
		    streq(setting->key.item[2], "base_url"))
			UI_ROW("models", "name", setting->key.item[1], "source", setting->value);
	return 0;
}
