/* The HTTP head of a WebSocket handshake, in either direction. */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

#define HEAD_LIMIT 8192
#define HANDSHAKE_SECS 10
#define KEY_SIZE 25
#define ACCEPT_SIZE 29

/* Zero is empty. */
struct head {
    struct strv words;  /* of the first line */
    struct strv fields; /* pairs, with the names in lower case */
};

/* Parses a head that ends in an empty line. A field that decides access may not repeat. */
bool head_parse(struct head *head, const struct buf *text);
/* Whether a field lists that word, in any case. */
bool head_lists(const struct head *head, const char *field, const char *word);
void head_free(struct head *head);

void head_make_key(char key[KEY_SIZE]);
/* The Sec-WebSocket-Accept for a key. Returns accept. */
char *head_accept(const char *key, char accept[ACCEPT_SIZE]);
