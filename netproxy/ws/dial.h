/* The connection to a relay: libcurl's TCP, proxy and TLS, and the handshake over them. */
#pragma once

#include <curl/curl.h>

#include "lib/strv.h"

/* Checks the relay's URL, and confines the process. Returns the relay's name, fit to be shown. */
const char *dial_setup(const struct strv *settings);
/* Connects and upgrades, and waits for that. The caller cleans up the handle. */
CURL *dial(int *fd, char **cause);
/* As for a non-blocking socket. */
ssize_t dial_read(void *curl, void *data, size_t len);
ssize_t dial_write(void *curl, const void *data, size_t len);
