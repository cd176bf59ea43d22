#include "ui/acp/rpc.h"

#include <bsd/sys/queue.h>
#include <inttypes.h>

#include "ui/acp/ask.h"
#include "ui/acp/build.h"
#include "ui/acp/method.h"
#include "ui/acp/transport.h"

struct client {
    LIST_ENTRY(client) link;
    int64_t number;
    cJSON *capabilities;
};

static LIST_HEAD(, client) clients = LIST_HEAD_INITIALIZER(clients);

static struct client *find_client(int64_t number) {
    struct client *client = NULL;
    LIST_FOREACH (client, &clients, link)
        if (client->number == number)
            break;
    return client;
}

const cJSON *rpc_capabilities(int64_t number) {
    const struct client *client = find_client(number);
    return client ? client->capabilities : NULL;
}

void rpc_forget(int64_t number) {
    AUTO_FREE struct client *client = find_client(number);
    if (client == NULL)
        return;
    LIST_REMOVE(client, link);
    cJSON_Delete(client->capabilities);
}

void rpc_remember(int64_t number, cJSON *capabilities) {
    struct client *client = xcalloc(1, sizeof(*client));
    *client = (struct client){ .number = number, .capabilities = capabilities };
    rpc_forget(number);
    LIST_INSERT_HEAD(&clients, client, link);
}

/* Completes a message that lacks only its last member's value. */
static void send_ending_in(int64_t client, struct buf *message, cJSON *value) {
    json_print(message, value);
    buf_putc(message, '}');
    transport_send(client, message);
    cJSON_Delete(value);
}

static void answer(struct request *request, const char *member, cJSON *value) {
    AUTO_FREE char *id = rpc_defer(request).id;
    AUTO_BUF struct buf message = { 0 };
    if (id == NULL) {
        cJSON_Delete(value);
        return;
    }
    buf_printf(&message, "{\"jsonrpc\":\"2.0\",\"id\":%s,\"%s\":", id, member);
    send_ending_in(request->client, &message, value);
}

void rpc_reply(struct request *request, cJSON *result) {
    answer(request, "result", result ? result : cJSON_CreateObject());
}

void rpc_fail(struct request *request, enum rpc_error code, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    answer(request, "error", build_with(OBJECT("message", text), "code", cJSON_CreateNumber(code)));
}

struct request rpc_defer(struct request *request) {
    struct request taken = *request;
    request->id = NULL;
    return taken;
}

void rpc_send(int64_t client, int64_t id, const char *method, cJSON *params) {
    AUTO_BUF struct buf message = { 0 };
    buf_puts(&message, "{\"jsonrpc\":\"2.0\",");
    if (id)
        buf_printf(&message, "\"id\":%" PRId64 ",", id);
    buf_printf(&message, "\"method\":\"%s\",\"params\":", method);
    send_ending_in(client, &message, params);
}

bool rpc_is_empty(const cJSON *value) {
    return value == NULL || cJSON_IsNull(value) ||
        ((cJSON_IsArray(value) || cJSON_IsObject(value)) && !json_first(value));
}

static bool is_id(const cJSON *id) {
    return cJSON_IsString(id) || cJSON_IsNumber(id) || cJSON_IsNull(id);
}

static bool is_response(const cJSON *message) {
    return !json_get(message, "method") && json_get(message, "id") &&
        (json_get(message, "result") || json_get(message, "error"));
}

/* What keeps a message from being a request or a notification, or NULL. */
static const char *fault_of(const cJSON *message) {
    const cJSON *id = json_get(message, "id");
    if (!cJSON_IsObject(message))
        return "a message is one JSON object; there are no batches";
    if (!streq(json_string(message, "jsonrpc"), "2.0"))
        return "\"jsonrpc\" must be \"2.0\"";
    if (id && !is_id(id))
        return "\"id\" must be a string or a number";
    return json_string(message, "method") ? NULL : "\"method\" must be a string";
}

void rpc_receive(int64_t client, struct bytes text) {
    size_t offset = 0;
    AUTO_JSON cJSON *message = json_parse(text.data, text.len, &offset);
    if (is_response(message)) {
        ask_take_response(client, json_int(message, "id", 0), json_get(message, "result"));
        return;
    }
    const cJSON *id = json_get(message, "id"), *params = json_get(message, "params");
    const char *fault = fault_of(message);
    AUTO_BUF struct buf id_text = { 0 };
    if (is_id(id))
        json_print(&id_text, id);
    else if (fault)
        buf_puts(&id_text, "null");

    struct request request = { client, id_text.len ? buf_take(&id_text) : NULL };
    if (message == NULL)
        rpc_fail(&request, RPC_PARSE_ERROR, "not JSON at byte %zu", offset + 1);
    else if (fault)
        rpc_fail(&request, RPC_INVALID_REQUEST, "%s", fault);
    else if (!rpc_is_empty(params) && !cJSON_IsObject(params))
        rpc_fail(&request, RPC_INVALID_PARAMS, "\"params\" must be an object");
    else
        method_call(&request, json_text(message, "method"), params);
}
