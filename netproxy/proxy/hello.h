/* Finding the server name in the first bytes that a TLS client sends. */
#pragma once

#include "lib/buf.h"
#include "policy/host.h"

enum hello_result { HELLO_MORE, HELLO_NOT_TLS, HELLO_MALFORMED, HELLO_NAMELESS, HELLO_NAMED };

/* Zero is the start. */
struct hello {
    size_t wanted;      /* after HELLO_MORE, how long the input must be for the next call */
    size_t used;        /* input that lies in finished records */
    struct buf message; /* their contents; the caller's to free */
};

/* Examines input, which only grows from call to call. HELLO_NAMED fills name. */
enum hello_result hello_scan(struct hello *hello, const struct buf *input, struct host *name);
