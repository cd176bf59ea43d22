#include "supervisor/model.h"

#include "lib/log.h"
#include "supervisor/auth.h"
#include "supervisor/config.h"
#include "supervisor/launch.h"
#include "supervisor/provider.h"
#include "supervisor/session.h"
#include "supervisor/ui.h"
#include "supervisor/uplink.h"

#define CRASH_LIMIT 20

static struct strv model; /* from provider_resolve() */
static struct uplink uplink;
static struct chan *connected_agent;
static void (*reconnect)(void);
static bool listed, list_failed;

/* A provider is used unasked if it has a credential, or is configured and needs none. */
static bool is_usable(const char *id)
{
	AUTO_STRV struct strv candidate = { 0 };
	AUTO_FREE char *cause = NULL;
	return !provider_resolve(id, &candidate, &cause) || auth_is_available(&candidate) ||
	    !pairs_get(&candidate, "built_in");
}

/* The configured models, then the usable providers. Returns how many are models. */
static size_t list_choices(struct strv *names, size_t most)
{
	AUTO_STRV struct strv ids = { 0 };
	provider_sections("model", names);
	size_t models = names->len;
	provider_list(&ids);
	STRV_EACH (id, &ids)
		if (names->len < most && is_usable(id))
			strv_add(names, id);
	return models;
}

bool model_switch(const char *name, char **cause)
{
	AUTO_STRV struct strv choices = { 0 }, next = { 0 };
	if (name == NULL && !(name = config_get("models.default")))
		list_choices(&choices, 1);
	if (name == NULL && !(name = *strv_items(&choices)))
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

void model_choose(const char *resumed)
{
	char *cause = NULL;
	if (!model_switch(launch_flag("model") ? launch_flag("model") : resumed, &cause))
		fatal("%s", cause);
}

const char *model_name(void)
{
	return pairs_get(&model, "name");
}

void model_status(struct strv *pairs)
{
	pairs_add(pairs, "model", model_name());
	pairs_add(pairs, "effort",
	    launch_flag("effort") ? launch_flag("effort")
				  : pairs_get(&model, "default_reasoning_effort"));
	pairs_add(pairs, "context_window", pairs_get(&model, "context_window") ?: "200000");
}

bool model_note_picked(const char *id)
{
	if (pairs_get(&model, "model"))
		return false;
	AUTO_FREE char *name = xasprintf("%s/%s", pairs_text(&model, "account"), id);
	pairs_set(&model, "name", name);
	pairs_add(&model, "model", id);
	ui_notice(NOTICE_INFO, "using %s; choose another with -m", name);
	session_send_status();
	return true;
}

static void add_route(struct strv *routes, const char *name, const char *method, const char *path)
{
	const char *base = pairs_text(&model, "base_url"), *query = strchrnul(base, '?');
	strv_add(routes, name);
	strv_adopt(routes,
	    xasprintf("%s %.*s/%s%s", method, (int)(query - base) - (query[-1] == '/'), base, path,
		query));
}

static int start_uplink(void)
{
	AUTO_STRV struct strv routes = { 0 }, headers = { 0 };
	const char *backend = pairs_text(&model, "api_backend");
	add_route(&routes, "infer", "POST",
	    streq(backend, "chat_completions") ? "chat/completions" : backend);
	PAIRS_EACH (name, value, &model) {
		if (streq(name, "list_url")) {
			strv_add(&routes, "models");
			strv_adopt(&routes, xasprintf("GET %s", value));
		} else if (has_prefix(name, "extra_headers.")) {
			strv_adopt(&headers, xasprintf("%s: %s", strchr(name, '.') + 1, value));
		} else if (has_prefix(name, "query_params.") || streq(name, "allow_http")) {
			pairs_add(&uplink.options, name, value);
		}
	}
	add_route(&routes, "models", "GET",
	    streq(pairs_get(&model, "account"), "anthropic") ? "models?limit=1000" : "models");
	if (streq(backend, "messages"))
		strv_add(&headers, "anthropic-version: 2023-06-01");
	pairs_add(&uplink.options, "idle_secs", pairs_get(&model, "inference_idle_timeout_secs"));
	provider_add_tls(&model, &uplink.options);
	uplink.auth = auth_new(&model);
	return uplink_start(&uplink, &routes, &headers, -1);
}

static void on_uplink_crashed(void)
{
	static int crashes;
	if (++crashes > CRASH_LIMIT)
		fatal("kigi-uplink keeps ending; set KIGI_LOG_FILE to see why");
	if (reconnect)
		reconnect();
}

void model_connect(struct chan *agent, void (*again)(void))
{
	AUTO_STRV struct strv pairs = { 0 }, status = { 0 };
	model_disconnect();
	connected_agent = agent;
	reconnect = again;
	uplink.crashed = on_uplink_crashed;
	AUTO_CLOSE int client = start_uplink();
	for (const char *const *name = WORDS("name", "model", "provider", "origin", "api_backend",
		 "context_window", "max_completion_tokens", "temperature", "top_p", "max_retries");
	     *name; name++)
		pairs_add(&pairs, *name, pairs_get(&model, *name));
	model_status(&status);
	pairs_add(&pairs, "effort", pairs_get(&status, "effort"));
	strv_add(&pairs, "auth_hint");
	strv_adopt(&pairs, auth_hint(&model));
	chan_send(agent, SUP_MODEL, LIST(&pairs), FD(client));
}

void model_disconnect(void)
{
	connected_agent = NULL;
	uplink_stop(&uplink);
}

bool model_on_list(void *context, struct msg *msg)
{
	const struct strv *ids = msg_list(msg);
	const char *error = msg_text(msg);
	STRV_EACH (id, ids) {
		AUTO_FREE char *name = xasprintf("%s/%s", pairs_text(&model, "account"), id);
		UI_ROW("models", "name", name, "origin", pairs_text(&model, "origin"));
	}
	if (*error)
		ui_notice(NOTICE_ERROR, "%s", error);
	list_failed |= *error != '\0';
	listed = true;
	return true;
}

static void report_choice(const char *name)
{
	AUTO_STRV struct strv choice = { 0 };
	AUTO_FREE char *cause = NULL;
	if (provider_resolve(name, &choice, &cause))
		UI_ROW("models", "name", name, "origin", pairs_text(&choice, "origin"), "default",
		    streq(name, config_get("models.default")) ? "default" : "", "title",
		    config_get("model.%s.name", name) ?: "", "description",
		    pairs_text(&choice, "description"));
	else
		ui_notice(NOTICE_WARNING, "%s", cause);
}

bool model_list(const struct strv *words, char **reply)
{
	AUTO_STRV struct strv names = { 0 };
	list_choices(&names, SIZE_MAX);
	STRV_EACH (name, &names)
		report_choice(name);
	if (pairs_get(&model, "has_provider"))
		chan_send(connected_agent, SUP_LIST_MODELS);
	return true;
}

static void on_lister_ended(void *context, const char *cause)
{
	fatal("%s", cause ? cause : "kigi-agent ended unexpectedly");
}

/* The list is a server's JSON, so an agent reads it. */
static void report_served_models(const char *provider)
{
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

int model_report(void)
{
	AUTO_STRV struct strv names = { 0 };
	strv_add_all(&names, strv_items(&launch.operands));
	size_t models = names.len > 0 ? 0 : list_choices(&names, SIZE_MAX);
	if (names.len == 0)
		model_choose(NULL);
	for (size_t i = 0; i < names.len; i++)
		(i < models ? report_choice : report_served_models)(names.item[i]);
	return list_failed;
}
