/* The uplink of a model whose key kigi-keyd holds: it passes the frames on, and has no network. */
#pragma once

#include "lib/chan.h"

/*
 * Confines the process and serves the client for good. The options are socket and api_backend.
 * connect returns a new connection to the service, or -1 with errno set.
 */
_Noreturn void relay_run(int client, const struct strv *options, int (*connect)(void));
