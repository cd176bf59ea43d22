/*
 * Language servers. Each becomes one entry, lsp_servers.NAME, or lsp_servers.NAME.plugin, with its
 * command as the value. worker/tools/lsp/serve.h lists the detail.
 */
#pragma once

#include "worker/parse/reading.h"

/* The servers of a table, or of its member lspServers. A fault leaves one out, with a warning. */
void lsp_read(struct reading *reading, const struct node *root, bool of_plugin);
