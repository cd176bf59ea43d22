/*
 * A supervisor as a subagent, which has the flag subagent. It reads no settings and chooses no
 * sandbox: it takes those that its parent enforces, so no file or preference can make it wider.
 */
#pragma once

#include "policy/sandbox.h"

/* In the parent, given the call's arguments. Returns the descriptor of the child's front end. */
int heir_start(const struct strv *arguments);
/* In the child, in place of config_load() and project_load(). */
void heir_load(void);
/* Fills a zeroed sandbox with the parent's. */
void heir_sandbox(struct sandbox *sandbox);
