/* The remote transports: streamable HTTP, and the older one with a single stream of events. */
#pragma once

#include "lib/frame.h"
#include "worker/mcp/rpc.h"

extern const struct rpc_transport http_transport;

/*
 * Begins a new session, and drops all that is under way. Unless legacy, the older transport is
 * tried if the server refuses the newer. lost is called if the older one's stream ends.
 */
void http_open(bool legacy, void (*lost)(const char *why));
/* Once it is agreed, each request names the protocol's revision. */
void http_set_revision(const char *revision);
/* Opens the stream on which the server speaks unasked, if it offers one and that is not open. */
void http_listen(void);
/* Drops all that is under way, and ends the uplinks. */
void http_close(void);
/* The handler of SUP_MCP_LEAVE. */
bool http_on_leave(void *context, struct msg *msg);
