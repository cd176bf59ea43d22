/* The session's side: who hears each of its frames, and bringing a new client up to date. */
#pragma once

#include "ui/hub/client.h"

extern const struct peer session_peer;

/* For an interface or kigi -p that has just joined. */
void session_greet(struct client *client);
/* Passes on the first answer to the open question, and withdraws that from the other clients. */
void session_answer(struct client *client, const struct msg *answer);
/* Sends a dashboard the open question, or SUP_ASK_WITHDRAWN if there is none. */
void session_lend_question(struct client *visitor);
