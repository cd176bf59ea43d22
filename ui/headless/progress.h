/*
 * What a person sees on standard error while a headless run works: nothing, if it is no terminal.
 */
#pragma once

#include "lib/strv.h"

void progress_start(void);
void progress_status(const struct strv *status);
/* Something that the model said on the way to its answer. */
void progress_remark(const char *text);
void progress_call_started(const char *id, const char *tool, const char *subject);
void progress_call_ended(const char *id, const char *outcome);
void progress_receipt(const struct strv *spend, const struct strv *receipt);
