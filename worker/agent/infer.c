#include "worker/agent/infer.h"

#include "worker/agent/agent.h"
#include "worker/agent/catalog.h"
#include "worker/agent/conversation.h"
#include "worker/agent/fetch.h"
#include "worker/agent/gauge.h"
#include "worker/agent/model.h"
#include "worker/agent/request.h"
#include "worker/agent/wire/wire.h"

#define ERROR_BODY_LIMIT (64U << 10)
#define REQUEST_LIMIT_MIB 100

/* A request that is refused in these words is sent once more, with a quirk or without a part. */
static const struct remedy {
    const char *const *phrases;
    unsigned quirk;
    const char *omit;
    const char *warning;
} remedies[] = {
    { WORDS("stream_options", "include_usage"), QUIRK_NO_USAGE_OPTION },
    { WORDS("use 'max_completion_tokens'"), QUIRK_COMPLETION_TOKENS },
    { WORDS("reasoning.summary", "reasoning summaries"), QUIRK_NO_SUMMARY },
    { WORDS("adaptive"), QUIRK_THINKING_BUDGET },
    { WORDS("reasoning_content is missing", "must be passed back"), QUIRK_ALWAYS_REASONING },
    { WORDS("encrypted content is not supported"), QUIRK_NO_ENCRYPTED },
    { WORDS("signature", "thinking block", "thinking` block", "encrypted", "reasoning item",
          "type 'reasoning'", "reasoning_details"),
        .omit = "reasoning", .warning = "going on without the model's earlier reasoning" },
    { WORDS("effort", "not support thinking"), QUIRK_NO_EFFORT,
        .warning = "going on without a reasoning effort" },
    { WORDS("image", " vision", "multimodal"), .omit = "images",
        .warning = "going on without the images" },
};

struct usage infer_side_usage;
static const char *side_system, *side_question;

static bool try_remedy(const struct remedy *remedy) {
    if (remedy->omit)
        return !agent.on_the_side && conversation_omit(remedy->omit);
    if ((model.quirks & remedy->quirk) || (remedy->quirk == QUIRK_NO_EFFORT && model.effort < 0))
        return false;
    model.quirks |= remedy->quirk;
    model.revision++;
    return true;
}

static bool adapt(struct fault *fault) {
    /* llama-server answers 500 to a request that it cannot take. */
    if (fault->kind != FAULT_REJECTED && !fault_mentions(fault, WORDS("is not supported")))
        return false;
    for (const struct remedy *remedy = remedies; remedy < remedies + NITEMS(remedies); remedy++) {
        if (!fault_mentions(fault, remedy->phrases) || !try_remedy(remedy))
            continue;
        if (remedy->warning)
            agent_warn("%s; %s", fault->message, remedy->warning);
        fault_clear(fault);
        return true;
    }
    return false;
}

static bool on_stream(void *context, struct bytes data) {
    struct reply *reply = context;
    return wire_feed(model.wire, reply, data) && !reply->error && !reply->ended;
}

/* Explains a successful answer that held no events. */
static bool explain_silence(const struct fetch *fetch, struct fault *fault) {
    const char *body = buf_text(&fetch->body);
    AUTO_JSON cJSON *json = json_parse(body, fetch->body.len, NULL);
    if (json_get(json, "error"))
        return fault_from_server(fault, 200, &fetch->headers, body);
    if (text_is_blank(body) || strstr(body, "[DONE]"))
        return fault_set(fault, FAULT_OVERFLOW,
            "%s sent an empty answer, as some servers do when the conversation does not "
            "fit the context window; start a new session, or use a larger window",
            model_origin());
    if (*body == ':')
        return fault_set(fault, FAULT_TRANSIENT, "%s never began its answer", model_origin());
    return fault_set(fault, FAULT_FINAL,
        "%s did not answer with a %s stream; check base_url and api_backend", model_origin(),
        model.wire->name);
}

static bool judge(const struct reply *reply, const struct fetch *fetch, struct fault *fault) {
    if (reply->oversized)
        return fault_set(fault, FAULT_FINAL,
            "the reply from %s is over the limit of %d MiB, %d parts or %d MiB of stream",
            model_origin(), REPLY_LIMIT_MIB, REPLY_PARTS, REPLY_STREAM_LIMIT_MIB);
    if (reply->error)
        return fault_from_server(fault, 200, &fetch->headers, reply->error);
    if (reply->events == 0)
        return explain_silence(fetch, fault);
    if (!reply->ended && reply->finish == FINISH_UNKNOWN)
        return fault_set(fault, FAULT_TRANSIENT,
            "the answer from %s was cut short: the stream ended before the reply did",
            model_origin());
    return true;
}

static bool attempt(struct reply *reply, struct fault *fault) {
    if (!model_refresh(&fault->message) || (model.id == NULL && !catalog_pick(fault)))
        return false;
    AUTO_BUF struct buf side = { 0 };
    if (agent.on_the_side)
        request_side(&side, side_system, side_question);
    const struct buf *body = agent.on_the_side ? &side : request_body();
    if (body->len > (size_t)REQUEST_LIMIT_MIB << 20)
        return fault_set(fault, FAULT_OVERFLOW,
            "the conversation is over %d MiB; start a new session", REQUEST_LIMIT_MIB);
    AUTO_FETCH struct fetch fetch = { on_stream, reply, ERROR_BODY_LIMIT };
    if (!fetch_run(&fetch, "infer", body, fault))
        return false;
    wire_feed_end(model.wire, reply);
    const char *id = pairs_get(&fetch.headers, "x-request-id");
    xreplace(&reply->request_id, id ? id : pairs_get(&fetch.headers, "request-id"));
    return judge(reply, &fetch, fault);
}

bool infer_reply(struct reply *reply, bool patient, struct fault *fault) {
    for (int retries = 0; !attempt(reply, fault);) {
        if (agent.cancelled)
            return false;
        bool adapted = reply->len == 0 && adapt(fault);
        reply_free(reply);
        if (!adapted && !fetch_retry(fault, &retries, patient))
            return false;
    }
    return true;
}

bool infer_side(const char *system, const char *question, struct buf *answer, struct fault *fault) {
    AUTO_REPLY struct reply reply = { 0 };
    side_system = system;
    side_question = question;
    agent.on_the_side = true;
    bool answered = infer_reply(&reply, false, fault);
    agent.on_the_side = false;
    agent.side_was_cut = reply.finish == FINISH_LENGTH;
    if (answered && reply.usage.fresh + reply.usage.cached == 0) {
        reply.usage.fresh = gauge_tokens(strlen(system) + strlen(question));
        reply.usage.output = reply_estimate(&reply);
    }
    agent.tokens_spent += reply.usage.fresh + reply.usage.output;
    usage_add(&infer_side_usage, &reply.usage);
    if (answered && reply.finish == FINISH_REFUSAL)
        return fault_set(fault, FAULT_FINAL, "%s declined to answer", model_origin());
    for (size_t i = 0; answered && i < reply.len; i++)
        if (reply.part[i]->kind == PART_TEXT)
            buf_puts(answer, buf_text(&reply.part[i]->text));
    return answered;
}
