#include "worker/agent/template.h"

#include <ctype.h>

#define ALL "$ARGUMENTS"
/* Past this, a placeholder stays as it is: many of them would multiply a long paste. */
#define GROWTH_LIMIT (4U << 20)

struct filling {
    struct buf *out;
    const char *arguments;
    struct strv words;
    size_t first; /* the number that $N gives the first word */
    bool used;
};

/* A quotation mark counts only at the start of a word, since prose is full of apostrophes. */
static void split(struct strv *words, const char *text) {
    while (*(text += strspn(text, " \t\r\n"))) {
        const char *close = strchr("\"'", *text) ? strchr(text + 1, *text) : NULL;
        size_t len = close ? (size_t)(close - text) - 1 : strcspn(text, " \t\r\n");
        strv_adopt(words, xstrndup(text + (close != NULL), len));
        text += len + (close ? 2 : 0);
    }
}

/* Each returns the length of the placeholder that it filled, or 0. */
static size_t fill_arguments(struct filling *filling, const char *at) {
    bool indexed = has_prefix(at, ALL "[") && isdigit((unsigned char)at[strlen(ALL "[")]);
    if (!indexed && has_prefix(at, ALL)) {
        buf_puts(filling->out, filling->arguments);
        return strlen(ALL);
    }
    if (!indexed && !isdigit((unsigned char)at[1]))
        return 0;
    char *end = NULL;
    size_t index = strtoul(at + (indexed ? strlen(ALL "[") : 1), &end, 10);
    index -= indexed ? 0 : filling->first;
    /* A number without its word may be a price, or part of a script. */
    if (indexed ? *end++ != ']' : index >= filling->words.len)
        return 0;
    buf_puts(filling->out, index < filling->words.len ? filling->words.item[index] : "");
    return (size_t)(end - at);
}

static size_t fill_variable(struct buf *out, const char *at, const struct strv *variables) {
    size_t start = has_prefix(at, "${KIGI_") ? 7 : has_prefix(at, "${CLAUDE_") ? 9 : 0;
    PAIRS_EACH (name, value, variables)
        if (start && has_prefix(at + start, name) && at[start + strlen(name)] == '}') {
            buf_puts(out, value);
            return start + strlen(name) + 1;
        }
    return 0;
}

bool template_fill(
    struct buf *out, const char *text, const char *arguments, const struct strv *variables) {
    /* Older commands count from $1, and newer ones from $0. */
    struct filling filling = { out, arguments, .first = !strstr(text, "$0") };
    split(&filling.words, arguments);
    while (*text) {
        size_t len = strcspn(text, "$");
        buf_add(out, text, len);
        if (*(text += len) == '\0')
            break;
        len = out->len < GROWTH_LIMIT ? fill_arguments(&filling, text) : 0;
        filling.used |= len > 0;
        len = len ? len : fill_variable(out, text, variables);
        buf_puts(out, len ? "" : "$");
        text += len ? len : 1;
    }
    strv_free(&filling.words);
    return filling.used;
}
