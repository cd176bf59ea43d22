/*
 * Installing git hooks. Commands write to a copy of the hooks' directory, and the real one changes
 * only when the person has read the difference.
 */
#pragma once

#include <sys/types.h>

#include "lib/chan.h"

/* Whether the policy would let tools change path, if it were not one of git's control files. */
bool stage_may_change(const char *path);
/* Takes note of a directory of hooks that has been guarded. */
void stage_admit(const char *path);
/* Whether this device holds such a copy, which is as good as a guard. */
bool stage_is_copy(dev_t device);
/* A command has set core.hooksPath in config. Returns whether the person will be asked. */
bool stage_hooks_path(const char *config, const char *top, const char *value);
/* Before a command: brings the copies up to date. */
void stage_prepare(void);
/* After one: proposes what it changed to the supervisor, and appends a notice about that. */
void stage_review(struct chan *supervisor, struct strv *notices);
/* The person's answer to the open proposal. */
void stage_settle(bool approved, struct strv *notices);
