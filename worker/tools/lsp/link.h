/* A language server's process, and JSON-RPC with it. Nothing here waits past its deadline. */
#pragma once

#include "lib/json.h"
#include "worker/tools/call.h"

struct link_owner {
    /* Gets the server's requests, and with a NULL id its notifications. */
    void (*handle)(const char *method, const cJSON *params, const cJSON *id);
    /* Either result or error is NULL. */
    void (*answered)(int64_t id, const cJSON *result, const char *error);
    void (*lost)(const char *why);
};

/* Starts the server that the call's arguments describe. */
void link_open(struct call *call, const struct link_owner *owner);
bool link_is_open(void);
/* Ends the server, and tells the owner. */
void link_close(const char *why);
/*
 * Handles what comes next from the server or the supervisor. Returns false, at once, if the
 * deadline has passed or the link is closed.
 */
bool link_wait(int64_t deadline);

/* Each takes params or result. Without the latter, the method is refused. */
int64_t link_request(const char *method, cJSON *params);
void link_notify(const char *method, cJSON *params);
void link_respond(const cJSON *id, cJSON *result);
