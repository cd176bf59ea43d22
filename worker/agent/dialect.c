#include "worker/agent/dialect.h"

#include "lib/util.h"

#define OPEN_MODELS "*kimi-k* *glm-* *qwen*coder* *deepseek-v* *gpt-oss* *devstral* *qwen* *coder*"
#define ANY_MODELS "*claude-sonnet* *claude-opus* *gpt-[5-9]* " OPEN_MODELS

static const char *const all[] = { "none", "minimal", "low", "medium", "high", "xhigh", NULL };
static const char *const four[] = { "none", "low", "low", "medium", "high", "high" };
static const char *const three[] = { "low", "low", "low", "medium", "high", "high" };

static const struct dialect dialects[] = {
    { "openai", QUIRK_COMPLETION_TOKENS | QUIRK_CACHE_KEY, EFFORT_AS_WORD, all,
        "gpt-[0-9]* o[0-9]*" },
    { "anthropic", 0, EFFORT_AS_WORD, three, "claude-sonnet* claude-opus* claude-*" },
    { "xai", 0, EFFORT_AS_WORD, four, "grok-[0-9]* grok-code* grok-*" },
    { "google", QUIRK_SIGNED_CALLS, EFFORT_AS_WORD, four,
        "gemini-[0-9]*-pro* gemini-[0-9]* gemini-*" },
    { "deepseek", QUIRK_ALWAYS_REASONING, EFFORT_AS_SWITCH, three,
        "deepseek-v* deepseek-chat deepseek-*", "" },
    { "moonshot", QUIRK_ALWAYS_REASONING | QUIRK_CACHE_KEY, EFFORT_AS_SWITCH, three,
        "kimi-k* kimi-*" },
    { "mistral", QUIRK_NO_USAGE_OPTION | QUIRK_SHORT_IDS, EFFORT_UNSUPPORTED, three,
        "devstral*-latest devstral* mistral-medium-latest mistral-large* mistral-*" },
    { "groq", QUIRK_COMPLETION_TOKENS, EFFORT_AS_WORD, three, OPEN_MODELS " *llama*" },
    { "openrouter", QUIRK_CACHE_CONTROL, EFFORT_AS_OBJECT, all, ANY_MODELS },
    { "together", 0, EFFORT_AS_WORD, three, OPEN_MODELS },
    { "fireworks", 0, EFFORT_AS_WORD, four, OPEN_MODELS },
    { "cerebras", QUIRK_COMPLETION_TOKENS, EFFORT_AS_WORD, four, OPEN_MODELS },
    { "ollama", QUIRK_MAY_TRUNCATE, EFFORT_AS_WORD, four, OPEN_MODELS },
    { NULL, QUIRK_MAY_TRUNCATE, EFFORT_AS_WORD, all, ANY_MODELS },
};

const struct dialect *dialect_find(const char *provider) {
    const struct dialect *dialect = dialects;
    while (dialect->provider && !streq(dialect->provider, provider))
        dialect++;
    return dialect;
}

int dialect_effort(const char *name) {
    return streq(name, "max") ? EFFORT_XHIGH : word_index(all, name);
}
