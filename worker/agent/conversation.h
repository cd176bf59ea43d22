/*
 * The conversation, in a form that belongs to no protocol. It is a fold over the journal's model
 * records, so a replay rebuilds it exactly. Records, by type:
 *
 *   user         parts
 *   environment  parts. The first belongs to the system prompt; later ones announce a change.
 *   reminder     parts: kigi's own words. One with a topic stands, with what holds, until the next.
 *   reply        parts, the source and model that made them, and the context's tokens if counted
 *   result       call, ok, parts. They follow their reply, in the order of its calls.
 *   compaction   parts, which replace all but the last keep items; summary; and clip, the most
 *                bytes that a text of those results and news keeps, or 0
 *   prune        of the results among the first clear items, long texts are gone; among the first
 *                trim, those longer than over keep only head and tail bytes
 *   state        name, text: what outlives compaction, such as the to-do list
 *   omit         what (reasoning or images) is no longer sent of the records above
 *
 * Parts, by type: text and reasoning (text); image (mime, data in base64); call (id, wire_id, name,
 * arguments, and fault if they were no JSON object). A reply's part may have an opaque member,
 * which goes back to its own source and model only.
 */
#pragma once

#include "lib/json.h"

struct conversation {
    cJSON **item; /* the records that have parts */
    size_t len, capacity;
    const cJSON *first_environment, *last_environment;
    const cJSON *open_call; /* the first call without a result, or NULL */
    int64_t last_call;
    size_t replayed_bytes;
    size_t replies, results; /* so far, compacted or not */
    struct strv prompts;     /* the text of every user record, compacted or not */
    struct strv state;
    struct strv standing; /* pairs: a topic, and what its last reminder among the items holds */
    unsigned revision;    /* rises when earlier items change */
};

extern struct conversation conversation;

/* Returns false for a record that it does not understand. */
bool conversation_replay(struct bytes record);
/* Journals a record, and takes it into the conversation. */
void conversation_add(cJSON *record);
/* Stops sending "reasoning" or "images". Returns false if there was none. */
bool conversation_omit(const char *what);
/* The latest text of that name, or "". */
const char *conversation_state(const char *name);
void conversation_set_state(const char *name, const char *text);
/* Foreign bytes as text, without a byte order mark or NUL. The caller frees it. */
char *conversation_clean(struct bytes bytes);

/* Whether a record or part is of that type. */
bool item_is(const cJSON *item, const char *type);
/* Whether it is a reminder that is said only once, such as a task's result. */
bool item_is_news(const cJSON *item);
/* A record with no parts yet. */
cJSON *item_new(const char *type);
cJSON *item_parts(const cJSON *item);
/* Each adds a part to item, and returns the part. */
cJSON *item_add_part(cJSON *item, const char *type);
cJSON *item_add_text(cJSON *item, const char *type, const char *text);
cJSON *item_add_image(cJSON *item, const char *mime, const char *base64);
/* The first part of that type, from part onwards, or NULL. */
const cJSON *item_find(const cJSON *part, const char *type);
/* Appends the text of the parts of that type. */
void item_join(struct buf *out, const cJSON *parts, const char *type, const char *separator);
/* Whether text is only white space, which services refuse as a part. */
bool text_is_blank(const char *text);
/* Appends that many bytes from each end of a text that is longer, with a mark between. */
void text_keep_ends(struct buf *out, const char *text, size_t head, size_t tail);
/* Appends text, less its middle if it is over limit bytes. */
void text_clip(struct buf *out, const char *text, size_t limit);
