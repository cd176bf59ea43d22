/*
 * MCP servers, in kigi's syntax and in those of other agents. Each becomes one entry,
 * mcp_servers.NAME, whose value is its command or URL. lib/protocol/mcp.def lists the detail.
 */
#pragma once

#include "worker/parse/reading.h"

/* A whole file of servers. A fault leaves one server out, with a warning. */
void mcp_read(struct reading *reading, const struct node *root);
/* The table [mcp_servers]. */
void mcp_read_table(struct reading *reading, const struct node *table);
/* A plugin's mcpServers, or NULL. */
void mcp_read_plugin(struct reading *reading, const struct node *table);
/* Claude's lists of servers that are off, as entries mcp.disabled, with the ranks that each binds.
 */
void mcp_read_disabled(struct reading *reading, const struct node *settings);
/* Whether a name can stand before the __ of server__tool. */
bool mcp_name_is_valid(const char *name);

/* Appends the contents of a file of servers. Of ~/.claude.json, only those for the workspace are
 * kept. */
void mcp_load_file(struct reading *reading, const char *workspace, int fd, struct buf *out);

/*
 * Applies the words of `kigi mcp add` or `remove` to the config.toml of a scope, user or project.
 * Returns false after an error, and also if the words do not concern this file.
 */
bool mcp_edit(struct reading *reading, struct bytes contents, const char *scope,
    const struct strv *words, struct buf *out);
