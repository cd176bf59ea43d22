/* What kigi tells the model in the course of a conversation: plan mode, the goal, and nudges. */
#pragma once

#include "lib/json.h"

void reminder_add(const char *text);
/* A copy of text in which nothing opens or closes a reminder. */
char *reminder_disarm(const char *text);
/* Appends foreign text for a reminder, with each line marked. */
void reminder_quote(struct buf *out, const char *text);
/* Before a request: says what holds now, if it has changed or compaction has dropped it. */
void reminder_refresh(void);
bool reminder_is_planning(void);
/* Keeps the plan that a call has put to the person, for after compaction. */
void reminder_note_result(const cJSON *call, const cJSON *result);
