/* One direction of a connection: copies a message, or everything, from a stream to another. */
#pragma once

#include "netproxy/proxy/stream.h"

#define FLOW_UNTIL_END UINT64_MAX

enum flow_result {
    FLOW_DONE,
    FLOW_WAIT,
    FLOW_BUSY,     /* there is more, but it is the turn of other connections */
    FLOW_REJECTED, /* the receiver is gone */
    FLOW_BROKEN,   /* the sender failed, stopped early or broke the framing */
};

enum flow_chunk { CHUNK_NONE, CHUNK_SIZE, CHUNK_END, CHUNK_TRAILER };

struct flow {
    struct buf pending;    /* the proxy's own bytes, which go first */
    uint64_t remaining;    /* to copy as they are; FLOW_UNTIL_END passes the end on too */
    enum flow_chunk chunk; /* the line that is due after those */
    struct buf line;
    bool masks;      /* passes the body through secret_mask() */
    struct buf held; /* its end, which may be the start of a secret */
};

enum flow_result flow_pump(struct flow *flow, struct stream *from, struct stream *to);
/* Drops what was left to do. */
void flow_clear(struct flow *flow);
