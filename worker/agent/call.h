/* Gives each open call of the conversation exactly one result. */
#pragma once

#include "lib/frame.h"

/* Runs them in order, consecutive read-only ones together, until done or cancelled. */
void call_run_open(void);
/* Fails them all with that text. */
void call_close_open(const char *text);
/* Fails those that an earlier run left open. */
void call_close_interrupted(void);
/* Forgets the hooks that a cancellation has ended. */
void call_begin_turn(void);
bool call_on_note(void *context, struct msg *msg);
bool call_on_settled(void *context, struct msg *msg);
bool call_on_result(void *context, struct msg *msg);
