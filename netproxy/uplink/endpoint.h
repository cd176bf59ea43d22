/* The one origin that this uplink serves, as the supervisor fixed it. */
#pragma once

#include <curl/curl.h>

#include "lib/strv.h"

struct endpoint {
    struct strv routes, headers;
    char *origin;
    char *fault;       /* why no request can be made, or NULL */
    bool secure;       /* a credential may travel to it */
    bool proxied;      /* through a company's proxy or kigi-proxy */
    bool has_secrets;  /* in its headers or query */
    bool confidential; /* its bodies hold credentials */
    bool steerable;    /* an MCP server, which names further addresses of its origin */
    bool page;         /* for web_fetch, which has each redirect decided anew */
    int64_t idle_ms;
    uint64_t resolver;        /* stands for the files that it may read to resolve names, or 0 */
    int tunnel;               /* the connection to kigi-proxy until libcurl takes it, or -1 */
    int (*open_tunnel)(void); /* if it may have further ones */
};

/* Takes the fields of SUP_ENDPOINT, prepares the handle for them, and confines the process. */
void endpoint_open(struct endpoint *endpoint, CURL *curl, const struct strv *options);
/* The route with its URL replaced by a reference from it, or NULL if that leaves the origin. */
char *endpoint_follow(const struct endpoint *endpoint, const char *route, const char *reference);
/* Whether a file of the resolver was replaced, which takes the right to read it away for good. */
bool endpoint_is_stale(const struct endpoint *endpoint);
