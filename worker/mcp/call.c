#include "worker/mcp/call.h"

#include <bsd/sys/queue.h>

#include "worker/mcp/catalog.h"
#include "worker/mcp/client.h"
#include "worker/mcp/elicit.h"
#include "worker/mcp/result.h"
#include "worker/mcp/session.h"

#define SIGN_IN_LIMIT 2
#define REPEAT_LIMIT 3
#define PROGRESS_MS 100
#define PROGRESS_LIMIT 200
#define SPILL_LIMIT (16U << 20)

enum phase {
    UNTOLD = CHAN_FIRST_STATE,
    WAITING = 2,  /* for the session */
    RUNNING = 4,  /* with the server */
    SETTLING = 8, /* until the tools that it has changed are listed */
    SPILLING = 16,
};

struct call {
    TAILQ_ENTRY(call) link;
    struct chan *job;
    enum phase phase;
    bool is_prompt;
    char *name;
    cJSON *input;
    int64_t token, request, limit_ms, reported_at, spill;
    int sign_ins, repeats;
    struct event *deadline;
    struct result result;
};

static TAILQ_HEAD(, call) calls = TAILQ_HEAD_INITIALIZER(calls);
static int64_t spills_asked, spills_answered;

static struct call *first_in(enum phase phase) {
    struct call *call = TAILQ_FIRST(&calls);
    while (call && call->phase != phase)
        call = TAILQ_NEXT(call, link);
    return call;
}

bool call_is_running(void) {
    return first_in(RUNNING) != NULL;
}

static void withdraw(struct call *call, const char *reason) {
    if (!rpc_abandon(call->request))
        return;
    cJSON *params = cJSON_CreateObject();
    cJSON_AddNumberToObject(params, "requestId", (double)call->request);
    cJSON_AddStringToObject(params, "reason", reason);
    rpc_notify("notifications/cancelled", params);
}

static void drop(struct call *call) {
    TAILQ_REMOVE(&calls, call, link);
    chan_free(call->job);
    client_drop_timer(&call->deadline);
    result_free(&call->result);
    cJSON_Delete(call->input);
    free(call->name);
    free(call);
    if (!call_is_running())
        elicit_give_up();
}

static void report(struct call *call) {
    const struct result *result = &call->result;
    chan_send(call->job, JOB_RESULT, NUM(result->failed), BUF(&result->text), TEXT(""),
        TEXT(result->image_type), BUF(&result->image));
    chan_flush(call->job);
    drop(call);
}

static void fail_call(struct call *call, const char *why) {
    call->result.failed = true;
    buf_printf(
        &call->result.text, "The MCP server %s: %s", pairs_text(&client.settings, "name"), why);
    report(call);
}

static size_t output_limit(void) {
    return (size_t)pairs_num(&client.settings, "output_limit", 0);
}

/* A cell saves a long text where the model's tools can search it. */
static void deliver(struct call *call) {
    struct buf *text = &call->result.text;
    if (call->is_prompt || text->len <= output_limit()) {
        report(call);
        return;
    }
    if (text->len > SPILL_LIMIT)
        buf_truncate(text, SPILL_LIMIT);
    call->phase = SPILLING;
    call->spill = ++spills_asked;
    chan_send(client.supervisor, MCP_SPILL,
        LIST_OF(WORDS("limit", pairs_text(&client.settings, "output_limit"), "text", text->data)));
}

bool call_on_spilled(void *context, struct msg *msg) {
    const char *shortened = msg_text(msg);
    struct call *call = TAILQ_FIRST(&calls);
    for (spills_answered++; call && call->spill != spills_answered;)
        call = TAILQ_NEXT(call, link);
    if (call == NULL)
        return true;
    struct buf *text = &call->result.text;
    buf_truncate(text, *shortened || text->len < output_limit() ? 0 : output_limit());
    buf_puts(text, *shortened ? shortened : "\n[The rest is left out, and could not be saved.]");
    report(call);
    return true;
}

void call_note_listed(void) {
    for (struct call *call; (call = first_in(SETTLING));)
        deliver(call);
}

static void on_reply(void *context, const struct rpc_reply *reply) {
    struct call *call = context;
    client_drop_timer(&call->deadline);
    if (reply->result) {
        session_note_success();
        result_read(&call->result, reply->result);
        call->phase = SETTLING;
        if (!catalog_is_stale())
            deliver(call);
        return;
    }
    bool refused = reply->fault == RPC_UNAUTHORIZED;
    call->phase = WAITING;
    /* Recovering may end the call, so nothing of it is used afterwards. */
    if (call->repeats++ >= REPEAT_LIMIT || (refused && call->sign_ins >= SIGN_IN_LIMIT) ||
        !session_recover(reply))
        fail_call(call, refused ? "it refuses access" : reply->text);
}

static void on_overdue(evutil_socket_t fd, short what, void *context) {
    struct call *call = context;
    AUTO_FREE char *why = xasprintf(
        "no answer came within %g s, so the call was cancelled; it may have had some of its effect",
        (double)call->limit_ms / 1000);
    /* The person's time does not count. */
    if (elicit_is_open()) {
        client_after(&call->deadline, call->limit_ms, on_overdue, call);
        return;
    }
    withdraw(call, "timed out");
    fail_call(call, why);
}

static void send_call(struct call *call) {
    static int64_t last_token;
    const char *method = call->is_prompt ? "prompts/get" : catalog_method_of(call->name);
    if (!call->is_prompt && !catalog_has_tool(call->name)) {
        fail_call(call, "it has no such tool; search_tool lists what it has");
        return;
    }
    cJSON *params = cJSON_Duplicate(call->input, true);
    if (call->is_prompt || method == NULL) {
        cJSON *arguments = params;
        params = cJSON_CreateObject();
        cJSON_AddStringToObject(params, "name", call->name);
        cJSON_AddItemToObject(params, "arguments", arguments);
        cJSON_AddNumberToObject(cJSON_AddObjectToObject(params, "_meta"), "progressToken",
            (double)(call->token = ++last_token));
    }
    AUTO_FREE char *own = xasprintf("call_ms.%s", call->name);
    call->limit_ms = pairs_num(&client.settings, own, pairs_num(&client.settings, "call_ms", 0));
    call->phase = RUNNING;
    call->request = rpc_request(method ? method : "tools/call", params, on_reply, call);
    client_after(&call->deadline, call->limit_ms, on_overdue, call);
}

void call_fail_waiting(const char *why) {
    for (struct call *call; (call = first_in(WAITING));)
        fail_call(call, why);
}

bool call_wants_sign_in(void) {
    struct call *call = first_in(WAITING);
    return call && call->sign_ins++ < SIGN_IN_LIMIT;
}

void call_advance(void) {
    call_note_listed();
    if (session_state() == SESSION_READY)
        for (struct call *call; (call = first_in(WAITING));)
            send_call(call);
    else if (session_state() != SESSION_STARTING)
        call_fail_waiting(session_detail());
}

void call_on_progress(const cJSON *params) {
    struct call *call = TAILQ_FIRST(&calls);
    while (call && (call->phase != RUNNING || call->token != json_int(params, "progressToken", -1)))
        call = TAILQ_NEXT(call, link);
    if (call == NULL || monotonic_ms() - call->reported_at < PROGRESS_MS)
        return;
    const cJSON *done = json_get(params, "progress"), *total = json_get(params, "total");
    AUTO_FREE char *message = client_excerpt(json_text(params, "message"), PROGRESS_LIMIT);
    AUTO_BUF struct buf line = { 0 };
    buf_printf(&line, "%g", cJSON_IsNumber(done) ? done->valuedouble : 0);
    if (cJSON_IsNumber(total))
        buf_printf(&line, " of %g", total->valuedouble);
    buf_printf(&line, "%s%s\n", *message ? ": " : "", message);
    call->reported_at = monotonic_ms();
    chan_send(call->job, JOB_OUTPUT, BUF(&line));
}

static bool on_job(void *context, struct msg *msg) {
    struct call *call = context;
    const struct strv *arguments = msg_list(msg);
    const char *name = strstr(pairs_text(arguments, "tool_name"), "__"),
               *input = pairs_get(arguments, "tool_input");
    call->name = xstrdup(name ? name + 2 : "");
    call->input = input ? json_parse(input, strlen(input), NULL) : cJSON_CreateObject();
    call->phase = WAITING;
    chan_set_state(call->job, WAITING);
    if (!cJSON_IsObject(call->input))
        fail_call(call, "tool_input must be a JSON object");
    else if (session_state() == SESSION_SIGN_IN && call_wants_sign_in())
        session_sign_in();
    else if (session_state() != SESSION_STARTING)
        call_advance();
    return true;
}

static void on_hang_up(void *call, const char *cause) {
    withdraw(call, "cancelled by the user");
    drop(call);
}

bool call_on_spawn(void *context, struct msg *msg) {
    static const struct route routes[] = { { SUP_JOB, UNTOLD, on_job }, { 0 } };
    static const struct peer peer = { "the supervisor", routes, on_hang_up };
    struct call *call = xcalloc(1, sizeof(*call));
    call->is_prompt = streq(msg_text(msg), "mcp_prompt");
    call->phase = UNTOLD;
    call->job = chan_new(msg_fd(msg), &peer, call, client.loop);
    TAILQ_INSERT_TAIL(&calls, call, link);
    return true;
}
