/* The MCP servers' tab of the extensions view, and /mcps. */
#pragma once

#include "ui/tui/extension.h"

extern const struct extension_tab mcp_tab;

/* Opens the tab, or passes words on to the supervisor. */
void mcp_slash_command(const char *argument);
/* A row of the section mcp_servers. */
void mcp_on_row(const struct strv *row);
/* The supervisor has answered a command mcp. */
void mcp_on_done(void);
