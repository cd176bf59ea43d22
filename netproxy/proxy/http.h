/* HTTP/1 heads. They are parsed strictly and written anew, never passed on as they came. */
#pragma once

#include "lib/buf.h"
#include "policy/host.h"

#define AUTO_HEAD __attribute__((cleanup(http_free)))
#define HTTP_HEAD_LIMIT 65536

struct http_head {
    char *method, *path; /* of a request; CONNECT has no path */
    struct host target;
    int status; /* of a response */
    char *reason;
    bool old;           /* HTTP/1.0 */
    bool closes;        /* the sender wants no further message */
    bool chunked;       /* beats length */
    int64_t length;     /* or -1 */
    struct strv fields; /* pairs */
};

/* Whether text, which ends in a newline, is a whole head. */
bool http_head_complete(const struct buf *text);
/* Each fills a zeroed head and returns NULL, or says what is wrong. */
const char *http_parse_request(struct http_head *head, const struct buf *text);
const char *http_parse_response(struct http_head *head, const struct buf *text);
/* The same for a request that was sent to server itself, and so has only a path. */
const char *http_parse_direct(
    struct http_head *head, const struct buf *text, const struct host *server);
/* The first field of that name, or NULL. */
const char *http_field(const struct http_head *head, const char *name);
/* Removes every field of that name. */
void http_drop_field(struct http_head *head, const char *name);
/* Appends the fields that are meant for the next hop, and those that frame the body. */
void http_add_fields(struct buf *out, const struct http_head *head);
/* Parses the line that starts a chunk, without its line ending. */
bool http_chunk_size(const char *line, uint64_t *size);
void http_free(struct http_head *head);
