/* Requests through the uplink, and the waits between attempts. */
#pragma once

#include "worker/agent/fault.h"

#define AUTO_FETCH __attribute__((cleanup(fetch_free)))

struct fetch {
    /* If set, it is given the body of a successful answer as it arrives, until it says no. */
    bool (*stream)(void *context, struct bytes data);
    void *context;
    size_t keep; /* how much of the body to keep */

    int status;
    struct strv headers;
    struct buf body;
};

/* Takes the socket to a new uplink. */
void fetch_attach(int socket);
/* Takes the socket to another, which serves until it is given back. */
void fetch_borrow(int socket);
void fetch_give_back(void);
/* One attempt. False means an HTTP or network fault, or else that the turn was cancelled. */
bool fetch_run(struct fetch *fetch, const char *route, const struct buf *body, struct fault *fault);
void fetch_free(struct fetch *fetch);
/*
 * Waits for another attempt and clears the fault, or returns false if there should be none.
 * Only a patient caller waits long for a server that cannot be reached at all.
 */
bool fetch_retry(struct fault *fault, int *retries, bool patient);
