/*
 * News of tasks and schedules, for the model and the person. The agent starts no turn: it shows
 * _wake, and a front end that is idle answers with an empty prompt.
 */
#pragma once

#include "lib/util.h"

/* Between turns: shows what there is. Returns the milliseconds until it has more, or -1. */
int64_t notice_idle(void);
void notice_begin_turn(void);
/* For a turn with no prompt: gives the model the reason for it. Returns whether there is one. */
bool notice_wake(void);
/* Before a request: gives the model the news of its tasks. */
void notice_submit(void);
/* The model has stopped. With nobody there, waits for news, and returns whether to go on. */
bool notice_hold(void);
/* If a task is running, waits that long for news or the person's words. Returns whether any came.
 */
bool notice_await(int64_t timeout_ms);
void notice_end_turn(const char *stop);
