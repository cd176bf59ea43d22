#include "supervisor/provider.h"

#include "supervisor/config.h"
#include "supervisor/launch.h"

const struct provider providers[] = {
	{ "anthropic", "https://api.anthropic.com/v1", "messages", "ANTHROPIC_API_KEY" },
	{ "openai", "https://api.openai.com/v1", "responses", "OPENAI_API_KEY" },
	{ "xai", "https://api.x.ai/v1", "chat_completions", "XAI_API_KEY KIGI_CODE_XAI_API_KEY" },
	{ "google", "https://generativelanguage.googleapis.com/v1beta/openai", "chat_completions",
	    "GEMINI_API_KEY GOOGLE_API_KEY" },
	{ "deepseek", "https://api.deepseek.com/v1", "chat_completions", "DEEPSEEK_API_KEY" },
	{ "moonshot", "https://api.moonshot.ai/v1", "chat_completions", "MOONSHOT_API_KEY" },
	{ "mistral", "https://api.mistral.ai/v1", "chat_completions", "MISTRAL_API_KEY" },
	{ "groq", "https://api.groq.com/openai/v1", "chat_completions", "GROQ_API_KEY" },
	{ "openrouter", "https://openrouter.ai/api/v1", "chat_completions", "OPENROUTER_API_KEY" },
	{ "together", "https://api.together.xyz/v1", "chat_completions", "TOGETHER_API_KEY" },
	{ "fireworks", "https://api.fireworks.ai/inference/v1", "chat_completions",
	    "FIREWORKS_API_KEY" },
	{ "cerebras", "https://api.cerebras.ai/v1", "chat_completions", "CEREBRAS_API_KEY" },
	{ "ollama", "http://127.0.0.1:11434/v1", "chat_completions", "" },
	{ 0 },
};

const struct provider *provider_find(const char *id)
{
	for (const struct provider *provider = providers; provider->id; provider++)
		if (streq(provider->id, id))
			return provider;
	return NULL;
}

const char *provider_base_url(const struct provider *provider)
{
	const char *own = config_get("platforms.%s.base_url", provider->id);
	return own ? own : provider->base_url;
}

const char *provider_key(const struct provider *provider)
{
	AUTO_STRV struct strv variables = { 0 };
	strv_split(&variables, provider->key_variables, " ");
	STRV_EACH (variable, &variables)
		if (launch_variable(variable))
			return launch_variable(variable);
	return config_get("platforms.%s.api_key", provider->id);
}
