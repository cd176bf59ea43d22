/* How full the context window is: the server's last count, and a guess at what came since. */
#pragma once

#include "lib/json.h"

/* Both guess on the safe side of ordinary prose. */
int64_t gauge_tokens(size_t bytes);
size_t gauge_bytes(int64_t tokens);
int64_t gauge_item(const cJSON *item);
/* What no compaction can remove: the system prompt, the rules and the tools. */
int64_t gauge_fixed(void);
/* The next request. */
int64_t gauge_used(void);
