/* Pruning: the results of old turns are shortened, which needs no request and defers compaction. */
#pragma once

#include "lib/json.h"

/* Before a request, with the tokens that are used of the window. */
void prune_if_worthwhile(int64_t used, int64_t window);
/* Applies a prune record to the conversation. Returns false if it makes no sense there. */
bool prune_apply(const cJSON *record);
