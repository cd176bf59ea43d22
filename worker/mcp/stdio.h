/* The stdio transport: a message on each line, over pipes to a server in its own cell. */
#pragma once

#include "lib/frame.h"
#include "worker/mcp/rpc.h"

extern const struct rpc_transport stdio_transport;

/* Has the server started. lost is called once, when it is gone. */
void stdio_open(void (*lost)(const char *why));
/* The handler of SUP_SERVER_ENDED. */
bool stdio_on_ended(void *context, struct msg *msg);
