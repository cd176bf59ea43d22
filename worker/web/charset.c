#include "worker/web/charset.h"

#include <errno.h>
#include <iconv.h>

#include "lib/strv.h"
#include "lib/text.h"

#define DECLARATION_WINDOW 4096
#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
#define CHUNK 65536

/* Pages with the first label are really written in the second, which browsers assume. */
static const char *const supersets[][2] = { { "iso-8859-1", "CP1252" }, { "latin1", "CP1252" },
    { "us-ascii", "CP1252" }, { "gb2312", "GB18030" }, { "gbk", "GB18030" },
    { "shift_jis", "CP932" }, { "euc-kr", "CP949" }, { "ks_c_5601-1987", "CP949" } };

static char *label_after(const char *text, const char *key) {
    const char *at = strcasestr(text, key);
    if (at == NULL)
        return NULL;
    at += strlen(key);
    at += strspn(at, " \"'");
    char *label = xstrndup(at, strspn(at, LABEL_CHARACTERS));
    for (size_t i = 0; i < NITEMS(supersets); i++)
        if (strcasecmp(label, supersets[i][0]) == 0)
            xreplace(&label, supersets[i][1]);
    return label;
}

static bool is_utf8(const struct buf *body) {
    uint32_t codepoint = 0;
    size_t at = 0;
    for (size_t len = 1; at < body->len && len > 0; at += len)
        len = text_decode(body->data + at, body->len - at, &codepoint);
    return at == body->len;
}

/* Returns false if iconv does not know the label. */
static bool convert(struct buf *out, const struct buf *body, const char *label) {
    if (is_empty(label))
        return false;
    iconv_t converter = iconv_open("UTF-8", label);
    if ((intptr_t)converter == -1)
        return false;
    char *from = body->data;
    for (size_t left = body->len; left > 0;) {
        char chunk[CHUNK], *to = chunk;
        size_t room = CHUNK;
        bool stuck = iconv(converter, &from, &left, &to, &room) == (size_t)-1 && errno != E2BIG;
        /* glibc lets through code points beyond Unicode. */
        text_add_valid(out, chunk, CHUNK - room);
        if (stuck && left > 0) {
            buf_puts(out, TEXT_REPLACEMENT);
            from++;
            left--;
        }
    }
    iconv_close(converter);
    return true;
}

void charset_decode(struct buf *out, const struct buf *body, const char *type, bool is_markup) {
    const char *bytes = buf_text(body);
    AUTO_FREE char *start = xstrndup(bytes, is_markup ? DECLARATION_WINDOW : 0);
    AUTO_FREE char *sent = label_after(type, "charset="),
                   *declared =
                       label_after(start, has_prefix(start, "<?xml") ? "encoding=" : "charset=");
    if (has_prefix(bytes, TEXT_BOM))
        text_add_valid(out, bytes + strlen(TEXT_BOM), body->len - strlen(TEXT_BOM));
    else if (has_prefix(bytes, "\xff\xfe") || has_prefix(bytes, "\xfe\xff"))
        convert(out, body, "UTF-16");
    else if (!convert(out, body, sent) && !convert(out, body, declared))
        convert(out, body, is_utf8(body) ? "UTF-8" : "CP1252");
}
