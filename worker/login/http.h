/* HTTP through uplinks that the supervisor starts on request. Failure is fatal. */
#pragma once

#include "lib/chan.h"
#include "lib/json.h"

/* The channel to the supervisor. */
extern struct chan *supervisor;
/* Shows the person a line. */
void http_notice(const char *format, ...) PRINTF(1, 2);

struct http_reply {
    int64_t status;  /* 0 if there was no whole reply */
    cJSON *json;     /* NULL if the body is something else; lasts until the next request */
    const char *why; /* the cause of status 0 */
};

/* The handler of SUP_UPLINK. */
bool http_on_uplink(void *context, struct msg *msg);
/* Posts the pairs as a form, or with NULL makes a GET. */
struct http_reply http_request(const char *url, const struct strv *form);
/* A form with a header line, which may be NULL, for the client's own credential. */
struct http_reply http_post_as(const char *url, const struct strv *form, const char *authorization);
struct http_reply http_post_json(const char *url, const cJSON *json);
/* A GET for what may not be there, so that not even a refusal is fatal. */
struct http_reply http_probe(const char *url);
/* The cause of the last request's status 0, or "". */
const char *http_last_failure(void);
