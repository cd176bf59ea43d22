#include "lib/text.h"

/* Of eight bytes, which are all ASCII if none is set. */
#define HIGH_BITS UINT64_C(0x8080808080808080)

size_t text_decode(const char *data, size_t len, uint32_t *codepoint) {
    static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *byte = (const unsigned char *)data;
    if (len == 0)
        return 0;
    *codepoint = byte[0];
    if (byte[0] < 0x80)
        return 1;
    size_t size = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;
    if (byte[0] < 0xc0 || byte[0] > 0xf4 || size > len)
        return 0;
    uint32_t value = byte[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (byte[i] & 0x3f);
    }
    *codepoint = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value < smallest[size] || value > 0x10ffff || surrogate ? 0 : size;
}

bool text_is_deceptive(uint32_t c) {
    return (c < 0x20 && c != '\n' && c != '\t') || (c >= 0x7f && c <= 0x9f) || c == 0x61c ||
        c == 0x200b || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
        (c >= 0x2066 && c <= 0x2069);
}

static void add_text(struct buf *out, const char *data, size_t len, bool visible) {
    size_t copied = 0;
    for (size_t at = 0; at < len;) {
        uint64_t word = UINT64_MAX;
        if (!visible && len - at >= sizeof(word))
            memcpy(&word, data + at, sizeof(word));
        uint32_t c = 0;
        size_t size = word & HIGH_BITS ? text_decode(data + at, len - at, &c) : sizeof(word);
        if (size && !(visible && text_is_deceptive(c))) {
            at += size;
            continue;
        }
        buf_add(out, data + copied, at - copied);
        if (size)
            buf_printf(out, c < 0x100 ? "\\x%02x" : "\\u%04x", c);
        else
            buf_puts(out, TEXT_REPLACEMENT);
        copied = at += size ? size : 1;
    }
    if (copied < len)
        buf_add(out, data + copied, len - copied);
}

void text_add_valid(struct buf *out, const char *data, size_t len) {
    add_text(out, data, len, false);
}

void text_add_visible(struct buf *out, const char *data, size_t len) {
    add_text(out, data, len, true);
}
