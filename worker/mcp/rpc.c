#include "worker/mcp/rpc.h"

#include <bsd/sys/queue.h>

struct request {
    TAILQ_ENTRY(request) link;
    int64_t id;
    rpc_done *done;
    void *context;
};

static TAILQ_HEAD(, request) requests = TAILQ_HEAD_INITIALIZER(requests);
static const struct rpc_transport *transport;
static rpc_handler *handler;
static int64_t last_id;

void rpc_start(const struct rpc_transport *chosen, rpc_handler *handle) {
    transport = chosen;
    handler = handle;
}

static cJSON *message_new(const cJSON *id) {
    cJSON *message = cJSON_CreateObject();
    cJSON_AddStringToObject(message, "jsonrpc", "2.0");
    if (id)
        cJSON_AddItemToObject(message, "id", cJSON_Duplicate(id, false));
    return message;
}

/* Takes the message, and the member, which may be NULL. */
static void send_with(int64_t id, cJSON *message, const char *name, cJSON *member) {
    AUTO_BUF struct buf text = { 0 };
    if (member)
        cJSON_AddItemToObject(message, name, member);
    json_print(&text, message);
    cJSON_Delete(message);
    transport->send(id, &text);
}

int64_t rpc_request(const char *method, cJSON *params, rpc_done *done, void *context) {
    struct request *request = xcalloc(1, sizeof(*request));
    *request = (struct request){ .id = ++last_id, .done = done, .context = context };
    TAILQ_INSERT_TAIL(&requests, request, link);
    AUTO_JSON cJSON *id = cJSON_CreateNumber((double)request->id);
    cJSON *message = message_new(id);
    cJSON_AddStringToObject(message, "method", method);
    send_with(request->id, message, "params", params);
    return request->id;
}

void rpc_notify(const char *method, cJSON *params) {
    cJSON *message = message_new(NULL);
    cJSON_AddStringToObject(message, "method", method);
    send_with(0, message, "params", params);
}

void rpc_respond(const cJSON *id, cJSON *result) {
    send_with(0, message_new(id), "result", result ? result : cJSON_CreateObject());
}

void rpc_refuse(const cJSON *id, int code, const char *message) {
    cJSON *error = cJSON_CreateObject();
    cJSON_AddNumberToObject(error, "code", code);
    cJSON_AddStringToObject(error, "message", message);
    send_with(0, message_new(id), "error", error);
}

/* Closes a request, and calls its function if there is a reply. */
static bool conclude(int64_t id, const struct rpc_reply *reply) {
    struct request *request = TAILQ_FIRST(&requests);
    while (request && request->id != id)
        request = TAILQ_NEXT(request, link);
    if (request == NULL)
        return false;
    TAILQ_REMOVE(&requests, request, link);
    if (transport->forget)
        transport->forget(id);
    if (reply)
        request->done(request->context, reply);
    free(request);
    return true;
}

bool rpc_abandon(int64_t id) {
    return conclude(id, NULL);
}

void rpc_fail(int64_t id, enum rpc_fault fault, const char *text) {
    /* The text may belong to what the transport is about to forget. */
    AUTO_FREE char *kept = xstrdup(text);
    const struct rpc_reply reply = { NULL, fault, kept };
    if (id != 0)
        conclude(id, &reply);
    /* Not those that are made meanwhile. */
    for (int64_t newest = last_id;
         id == 0 && !TAILQ_EMPTY(&requests) && TAILQ_FIRST(&requests)->id <= newest;)
        conclude(TAILQ_FIRST(&requests)->id, &reply);
}

static bool receive_one(const cJSON *message) {
    const cJSON *id = json_get(message, "id"), *result = json_get(message, "result"),
                *error = json_get(message, "error");
    bool has_id = cJSON_IsNumber(id) || cJSON_IsString(id);
    if (json_string(message, "method")) {
        handler(json_text(message, "method"), json_get(message, "params"), has_id ? id : NULL);
        return true;
    }
    if (!has_id || (result == NULL && !cJSON_IsObject(error)))
        return false;
    AUTO_FREE char *text = xasprintf(
        "%.2000s (error %lld)", json_text(error, "message"), (long long)json_int(error, "code", 0));
    /* Some peers give a number back as a string. */
    conclude(cJSON_IsString(id) ? strtoll(id->valuestring, NULL, 10) : json_int(message, "id", 0),
        &(struct rpc_reply){ cJSON_IsObject(error) ? NULL : result, RPC_FAILED, text });
    return true;
}

bool rpc_receive(const char *data, size_t len) {
    AUTO_JSON cJSON *json = json_parse(data, len, NULL);
    bool any = false;
    if (!cJSON_IsArray(json))
        return receive_one(json);
    JSON_EACH (message, json)
        any |= receive_one(message);
    return any;
}
