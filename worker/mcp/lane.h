/* The uplinks to a remote server. Each carries one request at a time, and starts when needed. */
#pragma once

#include "lib/frame.h"

struct lane;

/* What becomes of a request. Once end is called, the lane is free. */
struct lane_user {
    void (*head)(void *context, int status, const struct strv *headers);
    void (*data)(void *context, struct bytes data);
    void (*end)(void *context, enum uplink_outcome outcome, const char *cause);
};

/* freed is called when a lane may have come free. */
void lane_start(const struct lane_user *chosen, void (*freed)(void));
/* A free lane, or NULL while there is none. The last is for the urgent alone. */
struct lane *lane_take(bool urgent, void *context);
/* target is as in CLIENT_STEER. body may be NULL. */
void lane_request(struct lane *lane, const char *method, const char *target,
    const struct strv *headers, const struct buf *body);
/* Gives up the request. Nothing more is heard of it. Accepts NULL. */
void lane_release(struct lane *lane);
/* Ends the uplinks that are free. */
void lane_close_free(void);
/* The handler of SUP_UPLINK. */
bool lane_on_uplink(void *context, struct msg *msg);
