/* Taking a checkpoint of the workspace. */
#pragma once

#include "worker/checkpoint/store.h"
#include "worker/tools/call.h"

/* The most that the store may hold, in bytes. */
int64_t scan_store_limit(const struct call *call);
/*
 * Commits the workspace to the open store. What the checkpoint also holds is taken even if it has
 * since come to be ignored; also may be NULL. A workspace over a limit is fatal.
 */
void scan_workspace(const struct call *call, const struct digest *also, struct digest *root);
