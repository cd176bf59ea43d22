/* Standard output of a headless run, in each --output-format. */
#include "ui/headless/output.h"

#include <errno.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/json.h"
#include "lib/text.h"

#define TICKS_PER_DOLLAR 1e10

bool output_choose(struct output *output, const char *format) {
    int index = word_index(WORDS("plain", "json", "streaming-json"), format);
    if (index >= 0)
        output->format = (enum output_format)index;
    return index >= 0;
}

static void emit(struct output *output, const struct buf *text) {
    AUTO_BUF struct buf visible = { 0 };
    if (isatty(STDOUT_FILENO)) {
        text_add_visible(&visible, text->data, text->len);
        text = &visible;
    }
    if (!output->write_error && !file_write_fd(STDOUT_FILENO, text->data, text->len))
        output->write_error = errno;
}

static void emit_json(struct output *output, const cJSON *json) {
    AUTO_BUF struct buf line = { 0 };
    json_print(&line, json);
    buf_putc(&line, '\n');
    emit(output, &line);
}

static void emit_plain(struct output *output, const char *text) {
    AUTO_BUF struct buf line = { 0 };
    for (const char *nul; (nul = strstr(text, JSON_NUL)); text = nul + strlen(JSON_NUL)) {
        buf_add(&line, text, (size_t)(nul - text));
        buf_putc(&line, '\0');
    }
    buf_puts(&line, text);
    if (line.len == 0)
        return;
    if (line.data[line.len - 1] != '\n')
        buf_putc(&line, '\n');
    emit(output, &line);
}

void output_event(struct output *output, const char *type, const char *const *fields) {
    if (output->format != OUTPUT_STREAMING_JSON)
        return;
    AUTO_JSON cJSON *event = cJSON_CreateObject();
    cJSON_AddStringToObject(event, "type", type);
    for (; *fields; fields += 2)
        cJSON_AddStringToObject(event, fields[0], fields[1]);
    emit_json(output, event);
}

void output_object(struct output *output, const char *type, cJSON *object) {
    cJSON_AddStringToObject(object, "type", type);
    if (output->format == OUTPUT_STREAMING_JSON)
        emit_json(output, object);
}

static bool is_set(const struct strv *pairs, const char *name) {
    return word_index(WORDS("", "0", "false"), pairs_text(pairs, name)) < 0;
}

static double amount(const struct strv *spend, const char *name) {
    return (double)pairs_num(spend, name, 0);
}

/* A partial cost is left out, so that nobody adds it up as the whole bill. */
static bool add_cost(cJSON *object, const struct strv *spend) {
    double ticks = amount(spend, "cost_ticks");
    if (is_set(spend, "incomplete")) {
        cJSON_AddTrueToObject(object, "usage_is_incomplete");
    } else if (is_set(spend, "cost_is_partial")) {
        cJSON_AddTrueToObject(object, "cost_is_partial");
    } else if (pairs_get(spend, "cost_ticks")) {
        cJSON_AddNumberToObject(object, "total_cost_usd", ticks / TICKS_PER_DOLLAR);
        cJSON_AddNumberToObject(object, "total_cost_usd_ticks", ticks);
        return true;
    }
    return false;
}

static void charge(cJSON *models, const char *name, const char *field, double more) {
    cJSON *model =
        json_get(models, name) ? json_get(models, name) : cJSON_AddObjectToObject(models, name);
    cJSON *sum =
        json_get(model, field) ? json_get(model, field) : cJSON_AddNumberToObject(model, field, 0);
    cJSON_SetNumberHelper(sum, sum->valuedouble + more);
}

/* The spend holds the subagents' too, except for their rounds. */
static void add_models(cJSON *models, const struct strv *spend, bool priced) {
    static const char *const fields[][2] = { { "inputTokens", "input_tokens" },
        { "outputTokens", "output_tokens" }, { "cacheReadInputTokens", "cache_read_tokens" },
        { "modelCalls", "rounds" }, { "costUSD", "cost_ticks" } };
    for (size_t i = 0; i < NITEMS(fields) - !priced; i++) {
        const char *field = fields[i][0], *name = fields[i][1];
        double own = amount(spend, name), unit = streq(name, "cost_ticks") ? TICKS_PER_DOLLAR : 1;
        PAIRS_EACH (kind, text, spend) {
            AUTO_JSON cJSON *usage =
                streq(kind, "subagent") ? json_parse(text, strlen(text), NULL) : NULL;
            double theirs = strtod(json_text(usage, name), NULL);
            if (usage)
                charge(models, json_text(usage, "model"), field, theirs / unit);
            own -= streq(name, "rounds") ? 0 : theirs;
        }
        charge(models, pairs_text(spend, "model"), field, own / unit);
    }
}

static void add_spend(cJSON *object, const struct strv *spend) {
    double rounds = amount(spend, "rounds");
    double input = amount(spend, "input_tokens");
    double cached = amount(spend, "cache_read_tokens");
    double output = amount(spend, "output_tokens");
    if (rounds <= 0)
        return;
    cJSON_AddNumberToObject(object, "num_turns", rounds);

    cJSON *usage = cJSON_AddObjectToObject(object, "usage");
    cJSON_AddNumberToObject(usage, "input_tokens", input);
    cJSON_AddNumberToObject(usage, "cache_read_input_tokens", cached);
    cJSON_AddNumberToObject(usage, "output_tokens", output);
    cJSON_AddNumberToObject(usage, "reasoning_tokens", amount(spend, "reasoning_tokens"));
    cJSON_AddNumberToObject(usage, "total_tokens", input + cached + output);
    if (is_set(spend, "estimated"))
        cJSON_AddTrueToObject(object, "usage_is_estimated");

    cJSON *models = cJSON_AddObjectToObject(object, "modelUsage");
    add_models(models, spend, add_cost(object, spend));
}

static void emit_error(struct output *output, const struct result *result) {
    AUTO_JSON cJSON *object = cJSON_CreateObject();
    cJSON_AddStringToObject(object, "type", "error");
    cJSON_AddStringToObject(object, "message", result->error);
    if (*result->session)
        cJSON_AddStringToObject(object, "sessionId", result->session);
    add_spend(object, result->spend);
    emit_json(output, object);
}

static void emit_summary(struct output *output, const struct result *result) {
    bool streaming = output->format == OUTPUT_STREAMING_JSON;
    AUTO_JSON cJSON *object = cJSON_CreateObject();
    if (streaming)
        cJSON_AddStringToObject(object, "type", "end");
    else
        cJSON_AddStringToObject(object, "text", result->text);
    if (!streaming && *result->thought)
        cJSON_AddStringToObject(object, "thought", result->thought);
    cJSON_AddStringToObject(object, "stopReason", result->stop_reason);
    cJSON_AddStringToObject(object, "sessionId", result->session);
    cJSON_AddStringToObject(object, "requestId", pairs_text(result->spend, "request_id"));
    add_spend(object, result->spend);
    emit_json(output, object);
}

void output_result(struct output *output, const struct result *result) {
    bool failed = *result->error != '\0';
    if (output->format == OUTPUT_PLAIN) {
        if (!failed && !streq(result->stop_reason, "Cancelled"))
            emit_plain(output, result->text);
        return;
    }
    if (failed)
        emit_error(output, result);
    if (streq(result->stop_reason, "MaxTurns"))
        output_event(output, "max_turns_reached", WORDS(NULL));
    if (!failed || output->format == OUTPUT_STREAMING_JSON)
        emit_summary(output, result);
}
