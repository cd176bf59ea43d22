/* Compaction: the older part of the conversation gives way to a summary, to fit the window. */
#pragma once

#include "worker/agent/fault.h"

/* Before a request. A failure is only reported, since the request may yet fit. */
void compact_if_full(void);
/* After a request that did not fit. Returns whether there is now less to send. */
bool compact_after_overflow(struct fault *fault);
/* /compact. Returns the reason to stop. */
const char *compact_command(const char *focus, struct fault *fault);
