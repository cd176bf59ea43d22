/* Keeping a runaway command within the cell's share of processes, memory and temporary space. */
#pragma once

#include "worker/cell/plan.h"

/* How often limit_patrol() is due while anything runs. */
#define LIMIT_PATROL_MS 250

/* The bytes that a place in memory may hold. */
int64_t limit_space(enum place_kind kind);
/* Has the kernel kill in the cell first when memory runs out. The caller must be dumpable. */
void limit_volunteer(void);
/*
 * Before a command's exec, in the cell's user namespace, where the kernel counts no other process.
 */
void limit_command(void);
/*
 * In init: if the cell is over a limit, calls tell with the reason, and kills the culprit. Returns
 * the time until it is due again, which grows while a server's use stays the same.
 */
int limit_patrol(void (*tell)(const char *notice));
