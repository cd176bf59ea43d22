/* The encodings of OAuth: forms and queries, and unpadded URL-safe Base64. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

void form_encode(struct buf *out, const struct strv *pairs);
/* A malformed escape, or one for NUL, stays as it is written. */
void form_decode(const char *query, struct strv *pairs);
char *form_base64(const unsigned char *data, size_t len);
/* The header line of HTTP Basic authentication, as OAuth spells it. The caller frees it. */
char *form_basic(const char *id, const char *secret);
