#include "netproxy/ws/head.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <sha1.h>
#include <strings.h>

#define KEY_BYTES 16

static bool add_field(struct head *head, char *line) {
    char *value = line + strcspn(line, ": \t");
    if (value == line || *value != ':')
        return false;
    *value++ = '\0';
    for (char *at = line; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    value += strspn(value, " \t");
    for (size_t len = strlen(value); len > 0 && strchr(" \t", value[len - 1]);)
        value[--len] = '\0';
    if (pairs_get(&head->fields, line) && word_index(WORDS("origin", "authorization"), line) >= 0)
        return false;
    pairs_add(&head->fields, line, value);
    return true;
}

bool head_parse(struct head *head, const struct buf *text) {
    AUTO_STRV struct strv lines = { 0 };
    strv_split(&lines, buf_text(text), "\r\n");
    if (strlen(buf_text(text)) != text->len || lines.len == 0)
        return false;
    strv_split(&head->words, lines.item[0], " ");
    for (size_t i = 1; i < lines.len; i++)
        if (!add_field(head, lines.item[i]))
            return false;
    return head->words.len >= 2;
}

bool head_lists(const struct head *head, const char *field, const char *word) {
    AUTO_STRV struct strv listed = { 0 };
    PAIRS_EACH (name, value, &head->fields)
        if (streq(name, field))
            strv_split(&listed, value, ", \t");
    STRV_EACH (each, &listed)
        if (strcasecmp(each, word) == 0)
            return true;
    return false;
}

void head_free(struct head *head) {
    strv_free(&head->words);
    strv_free(&head->fields);
}

void head_make_key(char key[KEY_SIZE]) {
    unsigned char random[KEY_BYTES];
    arc4random_buf(random, sizeof(random));
    EVP_EncodeBlock((unsigned char *)key, random, sizeof(random));
}

char *head_accept(const char *key, char accept[ACCEPT_SIZE]) {
    AUTO_FREE char *text = xasprintf("%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key); /* RFC 6455 */
    unsigned char digest[SHA1_DIGEST_LENGTH];
    SHA1_CTX hash;
    SHA1Init(&hash);
    SHA1Update(&hash, (const unsigned char *)text, strlen(text));
    SHA1Final(digest, &hash);
    EVP_EncodeBlock((unsigned char *)accept, digest, sizeof(digest));
    return accept;
}
