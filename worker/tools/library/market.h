/*
 * A marketplace of Claude Code: a repository that lists plugins. For one without a manifest, such
 * as each of its language servers, the entry in that list is the manifest.
 */
#pragma once

#include "lib/json.h"
#include "worker/tools/call.h"

/* The list in that directory, or NULL. */
cJSON *market_read(struct call *call, const char *top);
/* The entry of that name, or NULL. */
const cJSON *market_by_name(const cJSON *market, const char *name);
/* The only entry whose files are in the resolved directory root, or NULL. */
const cJSON *market_by_place(const cJSON *market, const char *top, const char *root);
/* An entry's resolved directory, or NULL with a cause if the marketplace does not hold it. */
char *market_place(const cJSON *market, const char *top, const cJSON *entry, char **cause);
