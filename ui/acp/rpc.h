/* JSON-RPC 2.0, with any number of clients. Each function takes over the JSON that it is given. */
#pragma once

#include "lib/json.h"

enum rpc_error {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_NO_METHOD = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_INTERNAL_ERROR = -32603,
    RPC_CANCELLED = -32800,
    RPC_SIGN_IN = -32000,
    RPC_NOT_FOUND = -32002,
};

/* A client's request that awaits its answer. Without an id, it is a notification or answered. */
struct request {
    int64_t client;
    char *id; /* as JSON */
};

void rpc_receive(int64_t client, struct bytes text);
/* Absent, null, [] or {}: Lua, and so Neovim, cannot tell the last two apart. */
bool rpc_is_empty(const cJSON *value);
/* What a client said in its initialize, or NULL. */
const cJSON *rpc_capabilities(int64_t number);
void rpc_remember(int64_t number, cJSON *capabilities);
void rpc_forget(int64_t number);

/* Both leave the request answered, and do nothing to one that is. A NULL result is empty. */
void rpc_reply(struct request *request, cJSON *result);
void rpc_fail(struct request *request, enum rpc_error code, const char *format, ...) PRINTF(3, 4);
/* Takes over a request, to answer it later. */
struct request rpc_defer(struct request *request);
/* Sends a request, or with id 0 a notification. */
void rpc_send(int64_t client, int64_t id, const char *method, cJSON *params);
