/* JSON-RPC 2.0 with one peer, over any transport. It knows nothing of MCP. */
#pragma once

#include "lib/json.h"

#define RPC_MESSAGE_LIMIT_MIB 32
#define RPC_MESSAGE_LIMIT ((size_t)RPC_MESSAGE_LIMIT_MIB << 20)
#define RPC_NO_SUCH_METHOD (-32601)
#define RPC_INVALID_PARAMS (-32602)

enum rpc_fault {
    RPC_FAILED,       /* the peer said so, or the way to it broke */
    RPC_UNAUTHORIZED, /* not carried out, for want of a sign-in; the text is the challenge */
    RPC_EXPIRED,      /* not carried out, because the peer has forgotten the session */
};

/* Either result is set, or fault and text say why not. */
struct rpc_reply {
    const cJSON *result;
    enum rpc_fault fault;
    const char *text;
};

typedef void rpc_done(void *context, const struct rpc_reply *reply);

/* Neither function may call back into this file before it returns. */
struct rpc_transport {
    /* id is that of a request of ours, or 0. */
    void (*send)(int64_t id, const struct buf *message);
    /* No reply to that request is awaited any more. May be NULL. */
    void (*forget)(int64_t id);
};

/* Gets the peer's requests, and with a NULL id its notifications. */
typedef void rpc_handler(const char *method, const cJSON *params, const cJSON *id);

void rpc_start(const struct rpc_transport *chosen, rpc_handler *handle);
/* Each takes params or result, which may be NULL. The first returns the request's id. */
int64_t rpc_request(const char *method, cJSON *params, rpc_done *done, void *context);
void rpc_notify(const char *method, cJSON *params);
void rpc_respond(const cJSON *id, cJSON *result);
void rpc_refuse(const cJSON *id, int code, const char *message);
/* Drops a request without calling its function. Returns whether it was open. */
bool rpc_abandon(int64_t id);

/* For transports. Returns false if it is no JSON-RPC message or batch. */
bool rpc_receive(const char *data, size_t len);
/* Ends an open request, or with the id 0 all of them. */
void rpc_fail(int64_t id, enum rpc_fault fault, const char *text);
