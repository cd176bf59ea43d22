/*
 * kigi-proxy as the presenter of one host's credential. It ends the TLS of that host's clients and
 * opens its own to the host. It cannot dial: it goes through the session's proxy like any client.
 */
#pragma once

#include "lib/frame.h"
#include "netproxy/proxy/http.h"

/* Takes SUP_AIDE_SETUP. Reads certificates, so it precedes confinement. */
void present_setup(struct msg *setup);
/* The handlers of the other SUP_AIDE_ messages. */
bool present_on_client(void *unused, struct msg *msg);
bool present_on_server(void *unused, struct msg *msg);
bool present_on_answer(void *unused, struct msg *msg);

/* For the reply to a request that carried the credential. NULL, or why it must not be passed on. */
const char *present_check_reply(struct http_head *response);
