/* Putting a file in place atomically. */
#pragma once

#include "worker/tools/target.h"

/*
 * Replaces the target with content, or creates it and its directories if it was absent. Fails the
 * call, with the file untouched, if it is no longer as it was when loaded.
 */
void store_file(struct call *call, struct target *target, const struct buf *content);
