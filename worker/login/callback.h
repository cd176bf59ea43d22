/* The loopback redirect of a browser sign-in (RFC 8252). */
#pragma once

#include "lib/strv.h"

/* Other users can connect, but nothing is taken from a request without the secret state. */
int callback_listen(int port); /* 0 for any */
char *callback_uri(int listener);
/*
 * Serves the listener until a redirect with this state arrives, gives its query, and closes the
 * listener. Any other request is turned away and changes nothing. Running out of time is fatal.
 */
void callback_await(int listener, const char *state, struct strv *query);
