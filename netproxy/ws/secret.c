#include "netproxy/ws/secret.h"

#include <ctype.h>
#include <openssl/crypto.h>

#include "lib/file.h"
#include "lib/log.h"
#include "netproxy/ws/link.h"

#define RANDOM_BYTES 32
#define SECRET_LIMIT 1024
#define GUESSABLE_BELOW 16

static char *secret;
static char secret_hash[HASH_TEXT_SIZE];

void secret_setup(const char *given) {
    char random[RANDOM_BYTES], made[HASH_TEXT_SIZE];
    arc4random_buf(random, sizeof(random));
    secret = xstrdup(given ? given : hash_text(random, sizeof(random), made));
    size_t len = 0;
    while (isgraph((unsigned char)secret[len]))
        len++;
    if (len == 0 || len > SECRET_LIMIT || secret[len])
        fatal("the secret must be 1 to %d visible ASCII characters; give none to have one made",
            SECRET_LIMIT);
    hash_text(secret, len, secret_hash);
    if (given == NULL)
        link_remark("the secret is %s", secret);
    else if (len < GUESSABLE_BELOW)
        link_remark("warning: a secret of %zu characters can be guessed", len);
}

const char *secret_text(void) {
    return secret;
}

/* Hashes are compared, so that not even the length shows. */
bool secret_matches(const char *text) {
    char hash[HASH_TEXT_SIZE];
    return text &&
        CRYPTO_memcmp(hash_text(text, strlen(text), hash), secret_hash, sizeof(hash)) == 0;
}
