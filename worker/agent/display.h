/* What the person sees: ACP session/update objects. */
#pragma once

#include "lib/json.h"

/* Streams a piece of the reply. Pieces of one kind are joined until display_flush(). */
void display_chunk(bool thought, const char *text);
void display_flush(void);
/* An ACP content block of the person's prompt. */
void display_user(const cJSON *block);
/* Keeps a finished reply, whose text was streamed, and announces its calls. */
void display_reply(const cJSON *reply);
void display_result(const cJSON *result);
/* An array of ACP plan entries. */
void display_plan(const cJSON *entries);
void display_usage(int64_t used, int64_t size);
/* kigi's own word on the turn, which ends the message before it. */
void display_note(const char *format, ...) PRINTF(1, 2);
