/* Removing the checkpoints that are too old, or for which the store has no room. */
#pragma once

#include "worker/tools/call.h"

/* Does nothing unless it is due. Afterwards the store can only be closed. */
void prune_store(const struct call *call);
