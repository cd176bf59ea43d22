/* The proxy that the person's own environment names, through which allowed traffic is chained. */
#pragma once

#include "lib/buf.h"
#include "policy/host.h"

struct company {
    const char *variable; /* the one that named it, for messages */
    const char *fault;    /* why it cannot be used, or NULL */
    struct host host;
    struct ssl_ctx_st *tls; /* for an https:// proxy */
    struct buf credential;  /* a whole Proxy-Authorization line, or empty */
};

/* Takes the pairs of SUP_PROXY_SETUP. Reads certificates, so it precedes confinement. */
void company_setup(const struct strv *settings);
/* The proxy for a tunnel or a plain request to target, or NULL to dial it directly. */
const struct company *company_for(const struct host *target, bool tunnel);
