#include "worker/login/form.h"

#include <ctype.h>

static void add_escaped(struct buf *out, const char *text) {
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text))
            buf_putc(out, *text);
        else
            buf_printf(out, "%%%02X", (unsigned char)*text);
    }
}

void form_encode(struct buf *out, const struct strv *pairs) {
    const char *separator = "";
    PAIRS_EACH (name, value, pairs) {
        buf_printf(out, "%s%s=", separator, name);
        add_escaped(out, value);
        separator = "&";
    }
}

static char *unescape(const char *text, size_t len) {
    struct buf plain = { 0 };
    for (size_t at = 0; at < len; at++) {
        long byte = 0;
        if (text[at] == '%' && len - at > 2 && isxdigit((unsigned char)text[at + 1]) &&
            isxdigit((unsigned char)text[at + 2]))
            byte = strtol((char[]){ text[at + 1], text[at + 2], '\0' }, NULL, 16);
        if (byte != 0)
            at += 2;
        else
            byte = text[at] == '+' ? ' ' : (unsigned char)text[at];
        buf_putc(&plain, (char)byte);
    }
    return buf_take(&plain);
}

void form_decode(const char *query, struct strv *pairs) {
    AUTO_STRV struct strv fields = { 0 };
    strv_split(&fields, query, "&");
    STRV_EACH (field, &fields) {
        size_t name_len = strcspn(field, "=");
        const char *value = field + name_len + (field[name_len] == '=');
        strv_adopt(pairs, unescape(field, name_len));
        strv_adopt(pairs, unescape(value, strlen(value)));
    }
}

char *form_base64(const unsigned char *data, size_t len) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    struct buf text = { 0 };
    for (size_t bit = 0; bit < len * 8; bit += 6) {
        size_t at = bit / 8;
        unsigned window = (unsigned)data[at] << 8 | (at + 1 < len ? data[at + 1] : 0U);
        buf_putc(&text, digits[window >> (10 - bit % 8) & 63]);
    }
    return buf_take(&text);
}

char *form_basic(const char *id, const char *secret) {
    AUTO_BUF struct buf pair = { 0 };
    add_escaped(&pair, id);
    buf_putc(&pair, ':');
    add_escaped(&pair, secret);
    AUTO_FREE char *text = form_base64((const unsigned char *)pair.data, pair.len);
    for (char *digit = text; (digit = strpbrk(digit, "-_"));)
        *digit = *digit == '-' ? '+' : '/';
    return xasprintf("Authorization: Basic %s%.*s", text, (int)((3 - pair.len % 3) % 3), "==");
}
