/* Line ends. */
#include "worker/tools/lines.h"

void lines_add_lf(struct buf *out, const char *data, size_t len) {
    const char *end = data + len;
    for (const char *pair; (pair = memmem(data, (size_t)(end - data), "\r\n", 2)); data = pair + 1)
        buf_add(out, data, (size_t)(pair - data));
    buf_add(out, data, (size_t)(end - data));
}

void lines_add_crlf(struct buf *out, const char *data, size_t len) {
    const char *end = data + len;
    for (const char *lf; (lf = memchr(data, '\n', (size_t)(end - data))); data = lf + 1) {
        buf_add(out, data, (size_t)(lf - data));
        buf_puts(out, lf > data && lf[-1] == '\r' ? "\n" : "\r\n");
    }
    buf_add(out, data, (size_t)(end - data));
}

bool lines_mostly_crlf(const struct buf *text) {
    long lead = 0;
    for (size_t at = 0; at < text->len; at++)
        if (text->data[at] == '\n')
            lead += at > 0 && text->data[at - 1] == '\r' ? 1 : -1;
    return lead > 0;
}

size_t lines_number(const struct buf *text, size_t offset) {
    size_t number = 1;
    for (size_t at = 0; at < offset; at++)
        number += text->data[at] == '\n';
    return number;
}
