/* What the agent knows of each MCP server. */
#pragma once

#include "lib/json.h"

#define MCP_EACH(each) for (struct mcp_server *each = mcp_servers; each; each = each->next)

struct mcp_server {
    struct mcp_server *next;
    char *name, *state, *detail;
    cJSON *catalog; /* instructions, tools and prompts; or NULL */
};

extern struct mcp_server *mcp_servers;

bool mcp_is_starting(const struct mcp_server *server);
/* Whether it is one that the person means to run, whatever has become of it. */
bool mcp_is_wanted(const struct mcp_server *server);
/* The wanted server that text begins with, as in server__tool; or NULL. */
const struct mcp_server *mcp_owner_of(const char *text);
/* Waits while it is starting. Accepts NULL. Returns false if the turn is cancelled. */
bool mcp_await(const struct mcp_server *server);
