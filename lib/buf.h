/* A growable byte buffer, NUL-terminated and wiped when released. Zero is empty. */
#pragma once

#include "lib/util.h"

#define AUTO_BUF __attribute__((cleanup(buf_free)))

struct buf {
    char *data;
    size_t len, capacity;
};

/* Bytes that someone else owns. */
struct bytes {
    const char *data;
    size_t len;
};

/* Makes room for len more bytes and returns where they go; buf_commit() then counts them. */
char *buf_reserve(struct buf *buf, size_t len);
void buf_commit(struct buf *buf, size_t len);
void buf_add(struct buf *buf, const void *data, size_t len);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char byte);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);
void buf_truncate(struct buf *buf, size_t len);
/* Removes the first len bytes, at the cost of moving the rest. */
void buf_consume(struct buf *buf, size_t len);
/* The contents, never NULL. */
const char *buf_text(const struct buf *buf) __attribute__((returns_nonnull));
/* Hands the contents to the caller to free, and leaves the buffer empty. */
char *buf_take(struct buf *buf) __attribute__((returns_nonnull));
void buf_free(struct buf *buf);
