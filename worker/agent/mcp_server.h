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
