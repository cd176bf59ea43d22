/* The connection's life: the greeting, sign-in, the server's own requests, and its status. */
#pragma once

#include "lib/frame.h"
#include "worker/mcp/rpc.h"

enum session_state {
    SESSION_STARTING,
    SESSION_READY,
    SESSION_SIGN_IN,
    SESSION_FAILED,
    SESSION_STOPPED
};

void session_start(void);
enum session_state session_state(void);
/* Why it is not ready. */
const char *session_detail(void);
/* Takes up a request's failure. Returns whether the request may be repeated once it is ready. */
bool session_recover(const struct rpc_reply *failure);
/* Asks for the sign-in that the server wants. */
void session_sign_in(void);
/* A request has succeeded. */
void session_note_success(void);
/* The handler of SUP_SIGNED_IN. */
bool session_on_signed_in(void *context, struct msg *msg);
