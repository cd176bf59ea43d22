/* A plugin's hooks and servers, as the document that worker/parse/plugin.h reads. */
#pragma once

#include "worker/tools/library/plugin.h"

/*
 * Gathers them as they are written: hooks (a flat list for each event), mcpServers and lspServers.
 * Returns NULL if the hooks cannot be read, since one may be a guard. A fault in a file of servers
 * only sets the cause.
 */
cJSON *compose_gather(struct call *call, const struct plugin *plugin, char **cause);
/* Gives the document the plugin's directories, and sends it as a file. */
void compose_send(struct call *call, const struct plugin *plugin, const cJSON *gathered);
/* Does both for each enabled plugin that has any. */
void compose_send_all(struct call *call, enum plugin_scopes scopes);
