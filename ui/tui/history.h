/*
 * The prompts sent in this directory, and the commands used most recently. Saving is best effort.
 */
#pragma once

#include "lib/strv.h"

void history_load(void);
/* A shell command begins with "!". What was never sent is never saved: it may be a secret. */
void history_add(const char *text, bool sent);
/* Oldest first. */
const struct strv *history_prompts(void);
void history_note_command(const char *name);
/* Most recent first. */
const struct strv *history_commands(void);
