/*
 * A plugin's settings, as one document that a job has put together: hooks, mcpServers, lspServers,
 * and of a project's plugin its name and digest. Its file's name is plugin:NAME.
 *
 * A language server becomes lsp_servers.NAME.KEY, with an entry for each element of a list, and
 * lsp_servers.NAME.KEY.MEMBER for env and extensionToLanguage. Any other object is JSON text.
 */
#pragma once

#include "worker/parse/reading.h"

bool plugin_is_file(const char *file);
void plugin_read(struct reading *reading, const struct node *root);
/* Of Claude's settings: enabledPlugins, as plugins.claude.ID. */
void plugin_read_enabled(struct reading *reading, const struct node *root);
