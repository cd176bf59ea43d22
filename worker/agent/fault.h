/* Why a request failed, in the person's terms, and whether to try again. */
#pragma once

#include "lib/json.h"

#define AUTO_FAULT __attribute__((cleanup(fault_clear)))

enum fault_kind {
    FAULT_NONE,
    FAULT_FINAL,
    FAULT_REJECTED, /* the server dislikes something in the request */
    FAULT_OVERFLOW, /* the conversation does not fit the context window */
    FAULT_UNREACHABLE,
    FAULT_TRANSIENT,
};

struct fault {
    enum fault_kind kind;
    char *message;
    char *body;      /* what the server sent, or NULL */
    bool timed;      /* the server named a delay */
    int64_t wait_ms; /* that delay */
};

/* Returns false. */
bool fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...) PRINTF(3, 4);
/* Classifies an error: the body of an HTTP error, or an event if status is 200. Returns false. */
bool fault_from_server(
    struct fault *fault, int status, const struct strv *headers, const char *body);
/* Whether the server's words hold any of the phrases, in either case. */
bool fault_mentions(const struct fault *fault, const char *const *phrases);
void fault_clear(struct fault *fault);
