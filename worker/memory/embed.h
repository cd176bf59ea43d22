/* Vectors for texts, from an OpenAI-style embeddings endpoint behind the uplink. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/*
 * Fills a vector for each text, in one request. Returns false with the cause if that fails or takes
 * longer than timeout_ms; no further request may follow.
 */
bool embed_texts(const struct strv *texts, struct buf *vectors, int timeout_ms, char **cause);
/* The cosine of two vectors, or NAN if they are not of one length. */
double embed_similarity(struct bytes one, struct bytes other);
