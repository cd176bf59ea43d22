/* A model protocol: how the conversation is written, and how a stream is read. */
#pragma once

#include "worker/agent/wire/reply.h"

struct wire {
    const char *name; /* as api_backend */

    /* A request is the head, which opens the list of messages, inputs and replies, and the tail. */
    void (*head)(struct buf *out, const char *system);
    /* Tool results (id, ok, parts), then the parts that the user's side says. Either may be
     * empty. */
    void (*input)(struct buf *out, const cJSON *results, const cJSON *parts);
    void (*reply)(struct buf *out, const cJSON *reply);
    void (*tail)(struct buf *out);
    /* If set, it goes before the closing bytes of an input that is to be cached. */
    const char *cache_mark, *input_closing;

    /* Returns whether the event belongs to the protocol. */
    bool (*event)(struct reply *reply, const char *type, const cJSON *event);
    /* If set, it runs when the stream is over. */
    void (*finish)(struct reply *reply);
};

extern const struct wire chat_wire, responses_wire, messages_wire;

/* NULL or "" is Chat Completions. Returns NULL for an unknown name. */
const struct wire *wire_find(const char *name);
/* Decodes the next bytes of a stream. Returns false once the reply is oversized. */
bool wire_feed(const struct wire *wire, struct reply *reply, struct bytes data);
/* Call when the server has sent all that it meant to. */
void wire_feed_end(const struct wire *wire, struct reply *reply);

/* The id by which the model in use knows a call of a recorded reply. The caller frees it. */
char *wire_call_id(const cJSON *reply, const cJSON *call);
/* A part's opaque member, if the model in use made it; otherwise NULL. */
const cJSON *wire_opaque(const cJSON *reply, const cJSON *part);
/* Appends an image part as a quoted data: URL. */
void wire_data_url(struct buf *out, const cJSON *image);
/* Appends the member tools, if there are any, with each between prefix and suffix. */
void wire_tools(struct buf *out, const char *prefix, const char *schema_name, const char *suffix);
/* Each appends the members that are configured. */
void wire_sampling(struct buf *out);
void wire_output_limit(struct buf *out, const char *name);
void wire_cache_key(struct buf *out);
