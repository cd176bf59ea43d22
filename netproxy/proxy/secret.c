/* The spellings of a credential, on the way out and on the way back. */
#include "netproxy/proxy/secret.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <strings.h>
#include <sys/param.h>

#include "lib/protocol.h"

#define TOKEN_LIMIT 16384

static const char *const carriers[] = { "authorization", "private-token", "job-token",
    "deploy-token", "x-api-key", "x-auth-token", "x-jfrog-art-api", "x-nuget-apikey" };

static struct buf plain, basic;
static struct strv spellings;

static void encode(struct buf *out, const char *text) {
    size_t len = strlen(text);
    unsigned char *room = (unsigned char *)buf_reserve(out, len * 2 + 4);
    buf_commit(out, (size_t)EVP_EncodeBlock(room, (const unsigned char *)text, (int)len));
}

/* As it is, and as JSON and URLs spell it. */
static void learn(const char *secret) {
    AUTO_BUF struct buf in_json = { 0 }, in_url = { 0 };
    for (const char *at = secret; *at; at++) {
        buf_printf(&in_json, strchr("/\"\\", *at) ? "\\%c" : "%c", *at);
        buf_printf(&in_url, isalnum((unsigned char)*at) || strchr("-._~", *at) ? "%c" : "%%%02X",
            (unsigned char)*at);
    }
    strv_add_once(&spellings, secret);
    strv_add_once(&spellings, buf_text(&in_json));
    strv_add_once(&spellings, buf_text(&in_url));
}

void secret_expire(void) {
    buf_free(&plain);
    buf_free(&basic);
}

bool secret_set(const char *username, const char *token) {
    secret_expire();
    for (const char *at = token; *at; at++)
        if (iscntrl((unsigned char)*at))
            return false;
    if (!*token || strlen(token) > TOKEN_LIMIT)
        return false;
    AUTO_BUF struct buf both = { 0 };
    buf_printf(&both, "%s:%s", username, token);
    buf_puts(&plain, token);
    encode(&basic, both.data);
    learn(basic.data);
    learn(token);
    return true;
}

bool secret_is_set(void) {
    return plain.len > 0;
}

/* As the password, or as the user name, which is where some forges want a token. */
static bool is_basic_placeholder(const char *encoded) {
    size_t len = strlen(encoded);
    AUTO_FREE char *both = xcalloc(len + 1, 1);
    return EVP_DecodeBlock((unsigned char *)both, (const unsigned char *)encoded, (int)len) > 0 &&
        (has_suffix(both, ":" CREDENTIAL_PLACEHOLDER) ||
            has_prefix(both, CREDENTIAL_PLACEHOLDER ":"));
}

/* What replaces the field's last word, or NULL. *kept is the length of the scheme before it. */
static const struct buf *replacement(const char *name, const char *value, int *kept) {
    size_t row = 0;
    while (row < NITEMS(carriers) && strcasecmp(carriers[row], name) != 0)
        row++;
    const char *space = strchr(value, ' '), *word = space ? space + 1 : value;
    *kept = (int)(word - value);
    if (row == NITEMS(carriers))
        return NULL;
    if (strncasecmp(value, "Basic ", strlen("Basic ")) == 0)
        return is_basic_placeholder(word) ? &basic : NULL;
    return streq(word, CREDENTIAL_PLACEHOLDER) ? &plain : NULL;
}

bool secret_is_wanted(const struct strv *fields) {
    PAIRS_EACH (name, value, fields)
        if (replacement(name, value, &(int){ 0 }))
            return true;
    return false;
}

void secret_insert(struct strv *fields) {
    for (size_t i = 0; i < fields->len; i += 2) {
        int kept = 0;
        char *value = fields->item[i + 1];
        const struct buf *secret = replacement(fields->item[i], value, &kept);
        if (secret) {
            fields->item[i + 1] = xasprintf("%.*s%s", kept, value, buf_text(secret));
            free(value);
        }
    }
}

size_t secret_mask(struct buf *text) {
    size_t longest = 0, open = 0;
    if (!text->len)
        return 0;
    const char *end = text->data + text->len;
    STRV_EACH (secret, &spellings) {
        size_t len = strlen(secret);
        for (char *at = text->data; (at = memmem(at, (size_t)(end - at), secret, len)); at += len)
            memset(at, '*', len);
        longest = MAX(longest, len);
    }
    /* Not just what matches: the client sees the cut, and could guess a byte at a time. */
    while (open < text->len && open + 1 < longest && !iscntrl((unsigned char)*(end - open - 1)))
        open++;
    return open;
}
