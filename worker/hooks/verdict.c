/* The ways in which kigi's, Claude's and Cursor's hooks refuse a call. */
#include "worker/hooks/verdict.h"

#include <ctype.h>

#include "lib/json.h"

#define REASON_LIMIT 4000

static const char *const decision_fields[] = { "decision", "permission", "permissionDecision",
    NULL };
static const char *const reason_fields[] = { "permissionDecisionReason", "reason", "agent_message",
    "agentMessage", "user_message", "userMessage", "stopReason", "systemMessage", NULL };

struct answer {
    bool denies, asks, rewrites, malformed;
    char *reason, *message;
};

static char *excerpt(const char *text) {
    text += strspn(text, " \t\r\n");
    size_t len = strnlen(text, REASON_LIMIT);
    while (len > 0 && isspace((unsigned char)text[len - 1]))
        len--;
    return xstrndup(text, len);
}

char *verdict_errors(const struct hook *hook) {
    AUTO_FREE char *errors = excerpt(buf_text(&hook->errors));
    bool confined = hook->call->cell->enabled && strcasestr(errors, "read-only file system");
    return xasprintf("%s%.500s%s", *errors ? ": " : "", errors,
        confined ? " (hooks are confined: sandbox.read_write in your own hook grants a path)" : "");
}

static void read_object(struct answer *answer, const cJSON *object) {
    for (const char *const *field = decision_fields; *field; field++) {
        const char *decision = json_text(object, *field);
        answer->denies |= !strcasecmp(decision, "deny") || !strcasecmp(decision, "block");
        answer->asks |= !strcasecmp(decision, "ask");
    }
    answer->denies |= cJSON_IsFalse(json_get(object, "continue"));
    answer->rewrites |= json_get(object, "updatedInput") || json_get(object, "updated_input");
    for (const char *const *field = reason_fields; *field && !answer->reason; field++)
        if (*json_text(object, *field))
            answer->reason = excerpt(json_text(object, *field));
    if (*json_text(object, "systemMessage") && !answer->message)
        answer->message = excerpt(json_text(object, "systemMessage"));
}

static bool read_document(struct answer *answer, const char *text, size_t len) {
    AUTO_JSON cJSON *json = json_parse(text, len, NULL);
    read_object(answer, json_get(json, "hookSpecificOutput"));
    read_object(answer, json);
    return json != NULL;
}

/*
 * Scripts print other lines around their answer, and paste unescaped text into it. A refusal
 * counts all the same.
 */
static void read_output(struct answer *answer, const struct buf *output) {
    const char *text = buf_text(output);
    if (read_document(answer, text, output->len))
        return;
    AUTO_STRV struct strv lines = { 0 };
    strv_split(&lines, text, "\n");
    STRV_EACH (line, &lines)
        if (line[strspn(line, " \t")] == '{' && !read_document(answer, line, strlen(line)))
            answer->malformed = true;
    answer->denies |= answer->malformed && (strstr(text, "\"deny\"") || strstr(text, "\"block\""));
}

static void explain_refusal(struct hook *hook, const struct answer *answer) {
    AUTO_FREE char *errors = excerpt(buf_text(&hook->errors));
    AUTO_FREE char *output = excerpt(buf_text(&hook->output));
    const char *reason = answer->reason ? answer->reason : *errors ? errors : output;
    if (*reason)
        buf_puts(&hook->call->text, reason);
    else
        buf_printf(&hook->call->text, "the hook in %s gave no reason", hook->file);
}

static void explain_question(struct hook *hook, const struct answer *answer) {
    struct call *call = hook->call;
    buf_printf(&call->text, "it wants the person to confirm %s%s%s",
        pairs_text(&call->arguments, "tool"), answer->reason ? ": " : "",
        answer->reason ? answer->reason : "");
    PAIRS_EACH (fact, value, &call->arguments)
        if (has_prefix(fact, "input."))
            buf_printf(&call->text, "\n%s: %s", strchr(fact, '.') + 1, value);
}

static void explain_trouble(struct hook *hook, const struct answer *answer, const char *trouble) {
    AUTO_FREE char *errors = verdict_errors(hook);
    if (trouble == NULL && answer->denies)
        trouble = "tried to block an event that cannot be blocked";
    if (trouble == NULL && hook->guards && answer->malformed)
        trouble = "printed JSON that cannot be read";
    if (trouble)
        buf_printf(&hook->call->text, "the hook in %s %s%s", hook->file, trouble, errors);
    else if (answer->message)
        buf_puts(&hook->call->text, answer->message);
}

enum hook_status verdict_read(struct hook *hook, bool refused, const char *trouble) {
    struct answer answer = { 0 };
    enum hook_status status = HOOK_PASSED;
    read_output(&answer, &hook->output);
    if (hook->guards && (refused || answer.denies)) {
        status = HOOK_FAILED;
        explain_refusal(hook, &answer);
    } else if (hook->guards && answer.asks) {
        status = HOOK_ASKS;
        explain_question(hook, &answer);
    } else if (hook->guards && answer.rewrites) {
        explain_trouble(hook, &answer, "rewrote the call, which kigi ignores");
    } else {
        explain_trouble(hook, &answer, trouble);
    }
    free(answer.reason);
    free(answer.message);
    return status;
}
