#include "worker/agent/fault.h"

#include <sys/param.h>
#include <time.h>

#include "lib/text.h"
#include "worker/agent/model.h"

#define QUOTE_LIMIT 600
#define YEAR_MS (365.0 * 24 * 3600 * 1000)

static const char *const overflow_phrases[] = { "context_length_exceeded", "exceed_context_size",
    "context length", "context size", "context window", "context limit", "prompt is too long",
    "maximum prompt length", "exceeds the maximum number of tokens", "model token limit",
    "request_too_large", NULL };
/* Not "billing" or "quota" alone: limits that pass within a minute say those too. */
static const char *const exhausted_phrases[] = { "insufficient_quota", "billing_hard_limit",
    "exceeded_current_quota", "credit balance", "insufficient balance", "spending limit", "PerDay",
    "per day", "per-day", NULL };

/* An error in a stream may name its kind in place of a status. */
static const struct {
    const char *phrase;
    int status;
} named_statuses[] = {
    { "invalid_request", 400 },
    { "invalid_prompt", 400 },
    { "authentication_error", 401 },
    { "permission_error", 403 },
    { "not_found_error", 404 },
    { "rate_limit", 429 },
};

bool fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *message = xvasprintf(format, args);
    va_end(args);
    free(fault->message);
    fault->message = message;
    fault->kind = kind;
    return false;
}

void fault_clear(struct fault *fault) {
    free(fault->message);
    free(fault->body);
    *fault = (struct fault){ 0 };
}

bool fault_mentions(const struct fault *fault, const char *const *phrases) {
    for (; fault->body && *phrases; phrases++)
        if (strcasestr(fault->body, *phrases))
            return true;
    return false;
}

/* The error within any of the envelopes in use. */
static const cJSON *unwrap(const cJSON *json) {
    if (cJSON_IsArray(json))
        json = json_first(json);
    const cJSON *inner = json_get(json, "error");
    return inner && !cJSON_IsNull(inner) ? inner : json;
}

/* The server's own words, on one short line. */
static char *quote(const cJSON *error, const char *body) {
    AUTO_BUF struct buf words = { 0 };
    const cJSON *message = json_get(error, "message");
    if (message == NULL)
        message = cJSON_IsString(error) ? error : json_get(error, "detail");
    if (cJSON_IsString(message))
        buf_puts(&words, message->valuestring);
    else if (message)
        json_print(&words, message);
    else
        buf_puts(&words, body);
    const char *upstream = json_string(json_get(error, "metadata"), "raw");
    if (upstream)
        buf_printf(&words, ": %s", upstream);

    AUTO_STRV struct strv pieces = { 0 };
    buf_truncate(&words, QUOTE_LIMIT);
    strv_split(&pieces, buf_text(&words), " \t\r\n");
    AUTO_FREE char *line = strv_join(&pieces, " ");
    struct buf visible = { 0 };
    text_add_visible(&visible, line, strlen(line) - has_suffix(line, "."));
    return buf_take(&visible);
}

static void read_delay(struct fault *fault, const char *text, double unit_ms) {
    if (fault->timed || text == NULL)
        return;
    struct tm date = { 0 };
    char *end = NULL;
    double delay = strtod(text, &end) * unit_ms;
    if (strptime(text, "%a, %d %b %Y %T GMT", &date))
        delay = MAX(0, difftime(timegm(&date), time(NULL)) * 1000);
    else if (end == text || !(delay >= 0))
        return;
    fault->timed = true;
    fault->wait_ms = (int64_t)MIN(delay, YEAR_MS);
}

static int status_of_event(const struct fault *fault, const cJSON *error) {
    int64_t code = json_int(error, "code", 0);
    if (code >= 400 && code < 600)
        return (int)code;
    for (size_t i = 0; i < NITEMS(named_statuses); i++)
        if (fault_mentions(fault, WORDS(named_statuses[i].phrase)))
            return named_statuses[i].status;
    return 500;
}

/* The body goes before the status: servers report overflow as 500, and an empty account as 429. */
static const char *classify(struct fault *fault, int status) {
    fault->kind = FAULT_FINAL;
    if (status != 429 && fault_mentions(fault, overflow_phrases)) {
        fault->kind = FAULT_OVERFLOW;
        return "the conversation does not fit the model's context window: start a new "
               "session, or use a larger window";
    }
    if (status == 402 || (status < 500 && fault_mentions(fault, exhausted_phrases)))
        return "check the account's credit and limits, or choose another model";
    if (status == 401 || status == 403 ||
        (status == 400 && fault_mentions(fault, WORDS("API key", "API_KEY"))))
        return model_auth_hint();
    if (status == 408 || status == 409 || status == 429 || (status >= 500 && status != 501))
        fault->kind = FAULT_TRANSIENT;
    else
        fault->kind = FAULT_REJECTED;
    return status == 404 || status == 405 || status < 400
        ? "check base_url, api_backend and the model's name (kigi models lists them)"
        : "";
}

bool fault_from_server(
    struct fault *fault, int status, const struct strv *headers, const char *body) {
    AUTO_JSON cJSON *json = json_parse(body, strlen(body), NULL);
    const cJSON *error = unwrap(json);
    xreplace(&fault->body, body);
    read_delay(fault, pairs_get(headers, "retry-after-ms"), 1);
    read_delay(fault, pairs_get(headers, "retry-after"), 1000);
    JSON_EACH (detail, json_get(error, "details"))
        read_delay(fault, json_string(detail, "retryDelay"), 1000);

    const char *fix = classify(fault, status == 200 ? status_of_event(fault, error) : status);
    AUTO_FREE char *words = quote(error, body);
    AUTO_FREE char *event =
        status == 200 ? xstrdup("reported an error") : xasprintf("answered HTTP %d", status);
    return fault_set(fault, fault->kind, "%s %s%s%s%s%s", model_origin(), event, *words ? ": " : "",
        words, *fix ? "; " : "", fix);
}
