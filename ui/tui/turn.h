/* Turns: the queue of messages, cancelling, and each turn's receipt. */
#pragma once

#include "lib/frame.h"
#include "ui/tui/text/sheet.h"

/* Sends a message, or queues it until the session can take it. */
void turn_submit(const char *text);
/* Sends the next message, if the session can take one now. */
void turn_advance(void);
/* Cancels the turn in favour of text, or with NULL of the queue. Returns false if there is none. */
bool turn_send_now(const char *text);
/* /btw */
void turn_add_aside(const char *text);
/* The agent has taken these words into the conversation. */
void turn_note_heard(const char *text);
/* Returns false if there was nothing left to cancel. */
bool turn_cancel(void);
bool turn_is_running(void);
/* The time since the turn began, as in 1m 05s. The caller frees it. */
char *turn_elapsed(void);
/* The spinner's present figure. */
const char *turn_spinner(void);
bool turn_has_queue(void);
/* The caller frees it. NULL if there is none. */
char *turn_take_last_queued(void);
/* The sums of every turn's spend since kigi started, and turns. */
const struct strv *turn_totals(void);
/* Adds what is going on and what waits, if anything. */
void turn_draw(struct sheet *sheet, int width);
/* In the leader, a turn may be another client's. */
bool turn_on_begun(void *context, struct msg *msg);
bool turn_on_end(void *context, struct msg *msg);
bool turn_on_recall(void *context, struct msg *msg);
