#include "netproxy/ws/secret.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <sys/param.h>

#include "lib/file.h"
#include "lib/log.h"
#include "netproxy/ws/link.h"

#define RANDOM_BYTES 32
#define SECRET_LIMIT 1024
#define GUESSABLE_BELOW 16
/* Rationing lets a guesser keep clients out, so a secret that needs none gets none. */
#define RATIONED_BELOW 32
#define FREE_GUESSES 10
#define GUESS_MS 1000

static char *secret;
static char secret_hash[HASH_TEXT_SIZE];
static int64_t guesses_paid_at; /* each wrong one costs GUESS_MS */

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

bool secret_may_be_tried(void) {
    return strlen(secret) >= RATIONED_BELOW ||
        guesses_paid_at - monotonic_ms() <= (int64_t)(FREE_GUESSES - 1) * GUESS_MS;
}

/* Hashes are compared, so that not even the length shows. */
bool secret_matches(const char *text) {
    char hash[HASH_TEXT_SIZE];
    if (text == NULL || !secret_may_be_tried())
        return false;
    if (CRYPTO_memcmp(hash_text(text, strlen(text), hash), secret_hash, sizeof(hash)) == 0)
        return true;
    guesses_paid_at = MAX(guesses_paid_at, monotonic_ms()) + GUESS_MS;
    return false;
}
