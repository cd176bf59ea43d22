/* Turns: whose prompt is next, and what of the running one is not yet in the journal. */
#pragma once

#include <cjson/cJSON.h>

#include "ui/hub/client.h"

/* A prompt outlives its client. Returns false if too many wait. */
bool turn_enqueue(const struct client *client, struct bytes blocks);
/* Withdraws the client's prompts, and cancels the turn unless that is another's and it is kigi -p.
 */
void turn_cancel(struct client *client);
/* Begins the next turn, if one waits and the session can take it. */
void turn_advance(void);
/* A task or a schedule has news, for which a turn begins with or without a client. */
void turn_note_wake(bool pending);
/* Whether one is running or waiting. */
bool turn_is_pending(void);
bool turn_is_running(void);
bool turn_belongs_to(const struct client *client);

/* Sees each live frame of the session. update is a display's body, or NULL. */
void turn_observe(const struct msg *msg, const cJSON *update);
/* Tells an interface that a turn is running, if so. */
void turn_announce(struct chan *chan);
/* Sends the reply so far, past the kind of update that the journal ended with, and a call's output.
 */
void turn_catch_up(struct chan *chan, const char *last_recalled);
