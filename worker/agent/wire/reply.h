/* A reply as it is assembled from a stream, in any protocol. Zero is empty. */
#pragma once

#include "lib/json.h"
#include "worker/agent/wire/sse.h"

#define AUTO_REPLY __attribute__((cleanup(reply_free)))
#define REPLY_LIMIT_MIB 16
#define REPLY_PARTS 1024
/* Comments and events that add nothing to a reply must end too. */
#define REPLY_STREAM_LIMIT_MIB 256

enum part_kind { PART_TEXT, PART_REASONING, PART_CALL };

struct part {
    enum part_kind kind;
    struct buf text;      /* of a call, its arguments */
    struct buf signature; /* while it streams */
    char *id, *name;      /* of a call */
    cJSON *opaque;
    int64_t index; /* the stream's number for it, or -1 */
    bool closed;
    bool hidden; /* its text is not for the person: another part repeats it */
};

enum finish { FINISH_UNKNOWN, FINISH_STOP, FINISH_LENGTH, FINISH_REFUSAL };

struct usage {
    int64_t fresh, cached;     /* input */
    int64_t output, reasoning; /* the output includes the reasoning */
    int64_t cost_ticks;        /* 1e-10 dollars */
    bool priced;
};

static inline void usage_add(struct usage *sum, const struct usage *more) {
    sum->fresh += more->fresh;
    sum->cached += more->cached;
    sum->output += more->output;
    sum->reasoning += more->reasoning;
    sum->cost_ticks += more->cost_ticks;
    sum->priced |= more->priced;
}

struct reply {
    struct sse sse;
    struct part **part;
    size_t len, size;
    size_t streamed;
    size_t events; /* that belong to the protocol */
    enum finish finish;
    bool ended; /* by the stream's last event */
    bool oversized;
    char *error; /* the event that reported one */
    struct usage usage;
    int64_t cache_written; /* Messages counts it apart from the fresh input */
    char *request_id;
};

struct part *reply_add(struct reply *reply, enum part_kind kind, int64_t index);
struct part *reply_add_call(struct reply *reply, const char *id, const char *name);
/* The latest part of that kind that is not closed, or else a new one. */
struct part *reply_open(struct reply *reply, enum part_kind kind);
/* Adds to a part's text, and shows it if it is for the person. */
void reply_append(struct reply *reply, struct part *part, const char *text);
/* The same for a call's arguments, which a server may send as text or as an object. */
void reply_append_arguments(struct reply *reply, struct part *call, const cJSON *arguments);
/* Counts bytes against the limit. */
void reply_charge(struct reply *reply, size_t size);
/* Copies a member, unless it is null or missing, into the part's opaque object. */
void reply_keep(struct reply *reply, struct part *part, const cJSON *member);
void reply_fail(struct reply *reply, const cJSON *error);
/* A member that counts tokens, or fallback if it is missing or absurd. */
int64_t reply_count(const cJSON *object, const char *name, int64_t fallback);
/* Reads usage as Chat Completions and Responses report it. Accepts NULL. */
void reply_read_usage(struct reply *reply, const cJSON *json);
/* A guess at its tokens. */
int64_t reply_estimate(const struct reply *reply);
/* The conversation's record of it. Of a reply that is not whole, only words are kept. */
cJSON *reply_record(const struct reply *reply, bool whole);
void reply_free(struct reply *reply);
