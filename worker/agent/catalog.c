#include "worker/agent/catalog.h"

#include <ctype.h>
#include <fnmatch.h>

#include "worker/agent/agent.h"
#include "worker/agent/fetch.h"
#include "worker/agent/model.h"

#define LIST_LIMIT (16U << 20)
#define SEPARATORS "-_.:/ @"

/* Pieces of the names of models that do something other than converse. */
static const char *const unfit[] = { "embed", "rerank", "bge-", "minilm", "audio", "tts", "whisper",
    "transcribe", "speech", "voice", "voxtral", "orpheus", "lyria", "realtime", "-live",
    "moderation", "guard", "image", "imagine", "dall-e", "flux", "diffusion", "video", "veo-",
    "sora", "ocr", "davinci", "babbage", "turbo-instruct", "aqa", NULL };
/* Words in the names of cut-down, specialised or very costly editions. */
static const char *const lesser[] = { "mini", "nano", "lite", "tiny", "small", "air", "flash",
    "haiku", "free", "distill", "search", "research", "vision", "vl", "non", "multi", "base",
    NULL };
static const char *const provisional[] = { "preview", "exp", "beta", "alpha", NULL };

/* What is compared, in order of weight. More is better. */
enum { FAMILY, FULL_EDITION, VERSION, STABLE, SIZE, BREVITY, CREATED, MERITS };

static const char *id_of(const cJSON *entry) {
    const char *id = json_text(entry, "id");
    return has_prefix(id, "models/") ? id + strlen("models/") : id;
}

static bool can_converse(const cJSON *entry) {
    const char *type = json_string(entry, "type");
    for (const char *const *piece = unfit; *piece; piece++)
        if (strcasestr(id_of(entry), *piece))
            return false;
    return *id_of(entry) && !cJSON_IsFalse(json_get(entry, "supports_chat")) &&
        !cJSON_IsFalse(json_get(json_get(entry, "capabilities"), "completion_chat")) &&
        word_index(WORDS("embedding", "embeddings", "image", "audio", "video", "transcribe",
                       "moderation", "rerank"),
            type ? type : "") < 0;
}

static bool lacks_tools(const cJSON *entry) {
    AUTO_STRV struct strv parameters = { 0 };
    json_strings(entry, "supported_parameters", &parameters);
    return (parameters.len > 0 && !strv_has(&parameters, "tools")) ||
        cJSON_IsFalse(json_get(entry, "supports_tools")) ||
        cJSON_IsFalse(json_get(json_get(entry, "capabilities"), "function_calling"));
}

/* The first short number in a name, with its minor part: 4.5 in x-4-5, x4.5 and x-4p5-0929. */
static double version_of(const char *name) {
    char *at = strpbrk(name, "0123456789");
    if (at == NULL || strspn(at, "0123456789") > 2)
        return 0;
    double major = (double)strtol(at, &at, 10);
    if (*at == 'b')
        return 0;
    if (*at == '\0' || strchr(".-p", *at) == NULL)
        return major;
    size_t digits = strspn(++at, "0123456789");
    if (digits == 0 || digits > 2 || at[digits] == 'b')
        return major;
    return major + (double)strtol(at, NULL, 10) / 100;
}

static void rate(const cJSON *entry, const struct strv *preferred, double merit[MERITS]) {
    AUTO_FREE char *id = xstrdup(id_of(entry));
    for (char *at = id; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const char *name = strrchr(id, '/') ? strrchr(id, '/') + 1 : id;
    size_t rank = 0;
    while (rank < preferred->len && fnmatch(preferred->item[rank], id, 0) != 0)
        rank++;
    merit[FAMILY] = -(double)(lacks_tools(entry) ? preferred->len + 1 : rank);
    merit[VERSION] = version_of(name);
    merit[BREVITY] = -(double)strlen(name);
    merit[CREATED] = (double)json_int(entry, "created", 0);

    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, name, SEPARATORS);
    STRV_EACH (word, &words) {
        char *unit = NULL;
        long billions = strtol(word, &unit, 10);
        if (streq(unit, "b"))
            merit[SIZE] = (double)billions;
        merit[FULL_EDITION] -= word_index(lesser, word) >= 0;
        merit[STABLE] -= word_index(provisional, word) >= 0;
    }
    if (has_prefix(name, "gpt-"))
        merit[FULL_EDITION] -= strv_has(&words, "pro") || strv_has(&words, "chat");
}

const cJSON *catalog_best(const cJSON *entries, const struct dialect *dialect) {
    AUTO_STRV struct strv preferred = { 0 };
    const cJSON *best = NULL;
    double best_merit[MERITS] = { 0 };
    strv_split(&preferred, dialect->preferred, " ");
    JSON_EACH (entry, entries) {
        double merit[MERITS] = { 0 };
        if (!can_converse(entry))
            continue;
        rate(entry, &preferred, merit);
        int first = 0;
        while (first < MERITS - 1 && merit[first] == best_merit[first])
            first++;
        if (best == NULL || merit[first] > best_merit[first]) {
            best = entry;
            memcpy(best_merit, merit, sizeof(merit));
        }
    }
    return best;
}

/* One attempt. Returns an array, or NULL. */
static cJSON *download(struct fault *fault) {
    AUTO_FETCH struct fetch fetch = { .keep = LIST_LIMIT };
    if (!fetch_run(&fetch, "models", &(struct buf){ 0 }, fault))
        return NULL;
    cJSON *json = json_parse(buf_text(&fetch.body), fetch.body.len, NULL);
    if (cJSON_IsArray(json))
        return json;
    cJSON *entries = cJSON_DetachItemViaPointer(json, json_get(json, "data"));
    cJSON_Delete(json);
    if (entries == NULL)
        fault_set(fault, FAULT_FINAL, "%s did not answer with a list of models; check base_url",
            model_origin());
    return entries;
}

void catalog_report(void) {
    AUTO_FAULT struct fault fault = { 0 };
    AUTO_STRV struct strv ids = { 0 };
    agent.wants_models = false;
    AUTO_JSON cJSON *entries = model_refresh(&fault.message) ? download(&fault) : NULL;
    if (agent.cancelled) {
        /* That was meant for the turn: try again once it has ended. */
        agent.wants_models = true;
        return;
    }
    JSON_EACH (entry, entries)
        if (can_converse(entry))
            strv_adopt(
                &ids, xasprintf("%s/%s", pairs_text(&model.settings, "account"), id_of(entry)));
    strv_sort(&ids);
    chan_send(agent.supervisor, AGENT_MODELS, LIST(&ids), TEXT(fault.message));
}

bool catalog_pick(struct fault *fault) {
    static const char *const window_names[] = { "context_length", "context_window",
        "max_context_length", "max_input_tokens", "max_model_len" };
    AUTO_JSON cJSON *entries = download(fault);
    if (entries == NULL)
        return false;
    const cJSON *best = catalog_best(entries, model.dialect);
    if (best == NULL)
        return fault_set(fault, FAULT_FINAL,
            "%s lists no model that can hold a conversation; install one, or name one with "
            "-m",
            model_origin());
    xreplace(&model.id, id_of(best));
    for (size_t i = 0; i < NITEMS(window_names); i++)
        model.listed_window = json_int(best, window_names[i], model.listed_window);
    model.revision++;
    chan_send(agent.supervisor, AGENT_PICKED, TEXT(model.id));
    return true;
}
