#include "lib/includes.h"

char *buf_reserve(struct buf *buf, size_t len) {
    fatal_if(len > SIZE_MAX / 4 - buf->len, "out of memory");
    if (buf->len + len >= buf->capacity) {
        /* Not realloc(), which would leave the old bytes behind. */
        struct buf old = *buf;
        buf->capacity = MAX(old.len + len + 64, old.capacity * 2);
        buf->data = xreallocarray(NULL, buf->capacity, 1);
        memcpy(buf->data, buf_text(&old), old.len + 1);
        buf_free(&old);
    }
    return buf->data + buf->len;
}

void buf_commit(struct buf *buf, size_t len) {
    buf->len += len;
    buf->data[buf->len] = '\0';
}

void buf_add(struct buf *buf, const void *data, size_t len) {
    if (len == 0)
        return;
    memcpy(buf_reserve(buf, len), data, len);
    buf_commit(buf, len);
}

void buf_puts(struct buf *buf, const char *text) {
    buf_add(buf, text, strlen(text));
}

void buf_putc(struct buf *buf, char byte) {
    *buf_reserve(buf, 1) = byte;
    buf_commit(buf, 1);
}

void buf_printf(struct buf *buf, const char *format, ...) {
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    buf_puts(buf, text);
    explicit_bzero(text, strlen(text));
}

void buf_truncate(struct buf *buf, size_t len) {
    if (len >= buf->len)
        return;
    explicit_bzero(buf->data + len, buf->len - len);
    buf->len = len;
}

void buf_consume(struct buf *buf, size_t len) {
    if (len == 0)
        return;
    memmove(buf->data, buf->data + len, buf->len - len);
    buf_truncate(buf, buf->len - len);
}

const char *buf_text(const struct buf *buf) {
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf) {
    char *data = buf->data ? buf->data : xstrdup("");
    *buf = (struct buf){ 0 };
    return data;
}

void buf_free(struct buf *buf) {
    buf_truncate(buf, 0);
    free(buf->data);
    *buf = (struct buf){ 0 };
}
