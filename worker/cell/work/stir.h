/*
 * A server lives as long as the session, so that its being alive cannot count as having written.
 * In its cell the kernel reports each call that could make a name or open a file for writing.
 */
#pragma once

#include <linux/filter.h>
#include <sys/types.h>

#include "lib/util.h"

#define STIR_FILTER_LIMIT 64
/* How often such a cell is checked while nothing stirs in it. */
#define STIR_QUIET_PATROL_MS 5000

/* Whether this cell is a server's. */
bool stir_is_wanted(void);
/* In init: writes instructions that start with the call's number loaded. Returns how many. */
size_t stir_write_filter(struct sock_filter *code);
/* In the keeper, while it still sees the host's /proc. */
void stir_start(void);
/* In the keeper: this thread is about to make such a call. */
void stir_note(pid_t thread);
/* Whether any such call may have taken effect since this was last asked, or may yet do so. */
bool stir_take(void);
