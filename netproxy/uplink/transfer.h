/* One request at a time, from the client's frame to the last frame of the reply. */
#pragma once

#include "lib/chan.h"
#include "netproxy/uplink/endpoint.h"
#include "netproxy/uplink/scrub.h"

enum phase {
    PHASE_IDLE,
    PHASE_RELAYING,
    PHASE_REPEATING, /* reading past a 401, to try again with a new credential */
    PHASE_DRAINING,  /* aborted, but a reply that ends soon leaves the connection usable */
};

struct request {
    int64_t id;
    const char *route; /* "METHOD URL", or NULL if this is no request */
    char *content_type, *route_name;
    struct buf body;
    char *target;        /* from CLIENT_STEER, or NULL */
    struct strv headers; /* the same */
};

struct transfer {
    CURLM *multi;
    CURL *curl;
    struct endpoint endpoint;
    struct chan *client;
    /* Gets the credential's header line or "", or else returns the reason that there is none. */
    char *(*fetch_key)(bool refused, struct buf *key);
    int64_t retry_after; /* set by fetch_key if that reason passes after so many seconds */
    struct chan *meter;  /* gets UPLINK_USED, if it is not NULL */

    enum phase phase;
    struct request current, next, steering;
    struct buf key;
    struct curl_slist *headers;
    struct strv reply_headers;
    struct scrubber scrubber;
    char *refusal;
    bool keyless; /* the refusal is for want of a credential */
    char error[CURL_ERROR_SIZE];
    int64_t deadline, moved;
    bool repeated, head_done;
    bool paused; /* until the client's socket is writable */
};

/* Starts libcurl, which is slow and needs nothing from the supervisor. */
void transfer_init(struct transfer *transfer);
/* Queues a request, aborting any before it. Returns false for one that the client may not make. */
bool transfer_request(struct transfer *transfer, int64_t id, const char *route_name,
    const char *content_type, struct bytes body);
/* Applies to the next request. Returns false for what the client may not choose. */
bool transfer_steer(struct transfer *transfer, const char *target, const struct strv *headers);
void transfer_abort(struct transfer *transfer, int64_t id);
/* Tells the meter what the current request has used. */
void transfer_meter(const struct transfer *transfer);
/* Does all that needs no waiting, and returns the most milliseconds until the next call. */
int transfer_advance(struct transfer *transfer);
