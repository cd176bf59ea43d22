/* `kigi login`: reading a pasted key. */
#pragma once

#include "lib/chan.h"

/*
 * Reads one line of standard input without echo, and answers the SUP_ASK_SECRET with it. Gives up
 * as soon as the supervisor has something else to say.
 */
void login_ask_secret(struct chan *supervisor, const char *prompt);
