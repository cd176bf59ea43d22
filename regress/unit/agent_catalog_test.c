/* Picking a model from a provider's list. */
#include <atf-c.h>

#include "worker/agent/catalog.h"

static void check_entries(const char *provider, const cJSON *entries, const char *expected) {
    ATF_CHECK_STREQ(expected, json_text(catalog_best(entries, dialect_find(provider)), "id"));
}

/* The first of the ids must win, wherever it stands in the list. */
static void check(const char *provider, const char *ids) {
    AUTO_STRV struct strv names = { 0 };
    strv_split(&names, ids, " ");
    for (size_t first = 0; first < names.len; first++) {
        AUTO_JSON cJSON *entries = cJSON_CreateArray();
        for (size_t i = 0; i < names.len; i++) {
            cJSON *entry = cJSON_CreateObject();
            cJSON_AddStringToObject(entry, "id", names.item[(first + i) % names.len]);
            cJSON_AddItemToArray(entries, entry);
        }
        check_entries(provider, entries, names.item[0]);
    }
}

ATF_TC_WITHOUT_HEAD(the_newest_full_edition_wins);
ATF_TC_BODY(the_newest_full_edition_wins, tc) {
    check("openai", "gpt-5.10 gpt-5.2 gpt-5.10-2026-01-01 gpt-6-mini gpt-6-pro gpt-4o o3");
    check("anthropic", "claude-sonnet-4-5-20250929 claude-sonnet-4-20250514 claude-haiku-9");
    check("google", "models/gemini-3-pro-preview models/gemini-2.5-pro models/gemini-3-flash");
    check("google", "gemini-3-pro gemini-3-pro-preview gemini-4-pro-image gemma-9");
    check("xai", "grok-4-1-fast-reasoning grok-4-1-fast-non-reasoning grok-3 grok-2-vision");
    check("fireworks", "accounts/f/models/kimi-k2p5 accounts/f/models/kimi-k2-instruct-0905");
    check("groq", "openai/gpt-oss-120b openai/gpt-oss-20b openai/gpt-oss-safeguard-200b");
    check("ollama", "qwen3-coder:30b qwen2.5-coder:32b llama3.2:latest nomic-embed-text:latest");
}

ATF_TC_WITHOUT_HEAD(an_unknown_name_beats_a_model_that_cannot_converse);
ATF_TC_BODY(an_unknown_name_beats_a_model_that_cannot_converse, tc) {
    check("openai", "novel gpt-9-audio gpt-9-realtime text-embedding-9 whisper-1 gpt-9-tts");
    check(NULL, "mine.gguf bge-m3");
}

ATF_TC_WITHOUT_HEAD(what_the_list_says_of_a_model_counts);
ATF_TC_BODY(what_the_list_says_of_a_model_counts, tc) {
    const char *list = "[{\"id\":\"kimi-k9\",\"supported_parameters\":[\"top_p\"]},"
                       "{\"id\":\"glm-9\",\"type\":\"embedding\"},7,{\"id\":\"plain\"}]";
    AUTO_JSON cJSON *entries = json_parse(list, strlen(list), NULL);
    check_entries("openrouter", entries, "plain");
    cJSON_DeleteItemFromArray(entries, 3);
    cJSON_DeleteItemFromArray(entries, 0);
    check_entries("openrouter", entries, "");
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, the_newest_full_edition_wins);
    ATF_TP_ADD_TC(tp, an_unknown_name_beats_a_model_that_cannot_converse);
    ATF_TP_ADD_TC(tp, what_the_list_says_of_a_model_counts);
    return atf_no_error();
}
