/* One host's credential: put in place of the placeholder, and masked in whatever comes back. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* Returns false for a token that cannot stand in a header. Earlier ones stay masked. */
bool secret_set(const char *username, const char *token);
/* Stops presenting the token, so that the next request asks for it anew. */
void secret_expire(void);
bool secret_is_set(void);
/* Whether a header field that carries credentials holds the placeholder. */
bool secret_is_wanted(const struct strv *fields);
/* Puts the token in those fields. Nowhere else, since a server might store and show it. */
void secret_insert(struct strv *fields);

/*
 * Overwrites each secret with as many asterisks. Returns how much of the end could begin any secret
 * of that length. The end of a line cannot, so events and progress are not held up.
 */
size_t secret_mask(struct buf *text);
