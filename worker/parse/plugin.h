/*
 * A plugin's settings, as one document that a job has put together: hooks, mcpServers, lspServers,
 * and of a project's plugin its name and digest. Its file's name is plugin:NAME.
 */
#pragma once

#include "worker/parse/reading.h"

bool plugin_is_file(const char *file);
void plugin_read(struct reading *reading, const struct node *root);
/* Of Claude's settings: enabledPlugins, as plugins.claude.ID. */
void plugin_read_enabled(struct reading *reading, const struct node *root);
