/* The agent protocol, a login's signed data (RFC 4252 section 7), and OpenSSH's SSHSIG. */
#include "netproxy/signer/request.h"

#include <sha2.h>
#include <sys/param.h>

#include "lib/text.h"

#define WORD_LIMIT 128
#define KEY_LIMIT 256

enum { LIST_KEYS = 11, KEYS = 12, SIGN = 13, USERAUTH_REQUEST = 50 };

/* Reading past the end yields nothing, and breaks the cursor for good. */
struct cursor {
    struct bytes rest;
    bool broken;
};

static struct strv comments; /* pairs, by fingerprint */

static struct bytes take(struct cursor *from, size_t len) {
    from->broken |= len > from->rest.len;
    struct bytes part = { from->rest.data, from->broken ? 0 : len };
    from->rest.data += part.len;
    from->rest.len -= part.len;
    return part;
}

static uint32_t take_number(struct cursor *from, size_t width) {
    struct bytes digits = take(from, width);
    uint32_t value = 0;
    for (size_t i = 0; i < digits.len; i++)
        value = value << 8 | (uint8_t)digits.data[i];
    return value;
}

static struct bytes take_string(struct cursor *from) {
    return take(from, take_number(from, 4));
}

static bool is_spent(const struct cursor *cursor) {
    return !cursor->broken && !cursor->rest.len;
}

static bool is_word(struct bytes given, const char *word) {
    return given.len == strlen(word) && !memcmp(given.data, word, given.len);
}

/* On one line, so that a name cannot pose as more of the question. */
static void add_word(struct buf *out, struct bytes word) {
    size_t start = out->len;
    text_add_visible(out, word.data, MIN(word.len, WORD_LIMIT));
    for (size_t i = start; i < out->len; i++)
        if (out->data[i] == '\n' || out->data[i] == '\t')
            out->data[i] = '?';
    if (word.len > WORD_LIMIT)
        buf_puts(out, "...");
}

/* As ssh-add -l prints it: base64 without padding. */
static char *fingerprint(struct bytes key) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    uint8_t hash[SHA256_DIGEST_LENGTH + 1] = { 0 };
    SHA2_CTX context;
    SHA256Init(&context);
    SHA256Update(&context, (const uint8_t *)key.data, key.len);
    SHA256Final(hash, &context);
    struct buf text = { 0 };
    buf_puts(&text, "SHA256:");
    for (size_t bit = 0; bit / 8 < SHA256_DIGEST_LENGTH; bit += 6)
        buf_putc(&text, digits[(hash[bit / 8] << 8 | hash[bit / 8 + 1]) >> (10 - bit % 8) & 63]);
    return buf_take(&text);
}

static void add_key(struct buf *out, const char *label, struct bytes key) {
    AUTO_FREE char *name = fingerprint(key);
    const char *comment = pairs_text(&comments, name);
    buf_printf(out, "\n%s: %s%s%s", label, name, *comment ? " " : "", comment);
}

void request_learn_keys(struct bytes reply) {
    struct cursor all = { reply };
    uint32_t count = take_number(&all, 1) == KEYS ? take_number(&all, 4) : 0;
    strv_free(&comments);
    for (uint32_t i = 0; i < MIN(count, KEY_LIMIT) && !all.broken; i++) {
        AUTO_FREE char *name = fingerprint(take_string(&all));
        AUTO_BUF struct buf comment = { 0 };
        add_word(&comment, take_string(&all));
        pairs_add(&comments, name, buf_text(&comment));
    }
}

static bool describe_file(struct cursor data, struct buf *out) {
    struct bytes magic = take(&data, strlen("SSHSIG")), purpose = take_string(&data);
    take_string(&data); /* reserved */
    take_string(&data); /* the hash's name */
    take_string(&data); /* the hash */
    if (!is_word(magic, "SSHSIG") || !is_spent(&data))
        return false;
    if (is_word(purpose, "git")) {
        buf_puts(out, "Sign a git commit or tag");
    } else {
        buf_puts(out, "Sign a file for the purpose ");
        add_word(out, purpose);
    }
    return true;
}

/* A server checks its own key in the signed data, so the cell cannot misname that one. */
static bool describe_login(struct cursor data, struct buf *out) {
    take_string(&data); /* session */
    uint32_t type = take_number(&data, 1);
    struct bytes user = take_string(&data), service = take_string(&data),
                 method = take_string(&data);
    take(&data, 1);
    take_string(&data); /* algorithm */
    take_string(&data); /* key */
    bool bound = is_word(method, "publickey-hostbound-v00@openssh.com");
    struct bytes server = bound ? take_string(&data) : (struct bytes){ 0 };
    if (type != USERAUTH_REQUEST || !is_word(service, "ssh-connection") ||
        !(bound || is_word(method, "publickey")) || !is_spent(&data))
        return false;
    buf_puts(out, "Log in as ");
    add_word(out, user);
    if (bound)
        add_key(out, "Server's key", server);
    else
        buf_puts(out, "\nServer's key: not stated, so it could be any server");
    return true;
}

enum request_kind request_read(struct bytes message, struct buf *description) {
    struct cursor all = { message };
    uint32_t type = take_number(&all, 1);
    if (type == LIST_KEYS && is_spent(&all))
        return REQUEST_LIST;
    struct bytes key = take_string(&all);
    struct cursor data = { take_string(&all) };
    take(&all, 4); /* flags */
    /* Nobody can approve data that cannot be described. */
    if (type != SIGN || !is_spent(&all) ||
        !(describe_file(data, description) || describe_login(data, description)))
        return REQUEST_REFUSED;
    add_key(description, "Your key", key);
    return REQUEST_SIGN;
}
