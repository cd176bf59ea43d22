#include "worker/memory/terms.h"

#include <ctype.h>

#include "lib/buf.h"
#include "lib/strv.h"

#define QUERY_TERMS 32
#define COMPARED_TERMS 100

static const char *const *const common = WORDS("a", "about", "an", "and", "are", "as", "at", "be",
    "by", "can", "did", "do", "does", "for", "from", "how", "i", "if", "in", "is", "it", "me", "my",
    "of", "on", "or", "our", "please", "s", "should", "so", "that", "the", "this", "to", "was",
    "we", "what", "when", "where", "which", "why", "with", "you", "your");

static void split(const char *text, size_t most, struct strv *terms) {
    AUTO_BUF struct buf word = { 0 };
    for (const unsigned char *at = (const unsigned char *)text; terms->len < most; at++) {
        if (isalnum(*at) || *at >= 0x80 || *at == '_') {
            buf_putc(&word, (char)tolower(*at));
            continue;
        }
        if (word.len > 0 && word_index(common, word.data) < 0)
            strv_add_once(terms, word.data);
        buf_truncate(&word, 0);
        if (*at == '\0')
            break;
    }
}

void terms_of_query(const char *text, struct strv *quoted) {
    AUTO_STRV struct strv terms = { 0 };
    split(text, QUERY_TERMS, &terms);
    STRV_EACH (term, &terms)
        strv_adopt(quoted, xasprintf("\"%s\"", term));
}

double terms_overlap(const char *one, const char *other) {
    AUTO_STRV struct strv first = { 0 }, second = { 0 };
    size_t shared = 0;
    split(one, COMPARED_TERMS, &first);
    split(other, COMPARED_TERMS, &second);
    STRV_EACH (term, &first)
        shared += strv_has(&second, term);
    return shared ? (double)shared / (double)(first.len + second.len - shared) : 0;
}
