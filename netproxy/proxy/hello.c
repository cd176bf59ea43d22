/* The TLS ClientHello (RFC 8446 4.1.2), which may be cut into any number of records. */
#include "netproxy/proxy/hello.h"

#define RECORD_HEADER 5
#define RECORD_LIMIT 16384
#define INPUT_LIMIT 65536
#define VERSION_AND_RANDOM 34

enum { RECORD_FIRST = 20, RECORD_HANDSHAKE = 22, RECORD_LAST = 24 };
enum { TLS_MAJOR = 3, CLIENT_HELLO = 1, SERVER_NAME = 0, NAME_IS_HOST = 0 };

/* Reading past the end yields nothing, and sets a flag that all parts of a message share. */
struct cursor {
    const uint8_t *data;
    size_t len;
    bool *overrun;
};

static struct cursor take(struct cursor *from, size_t len) {
    struct cursor part = { from->data, len <= from->len ? len : 0, from->overrun };
    *from->overrun |= len > from->len;
    from->data += part.len;
    from->len -= part.len;
    return part;
}

static size_t take_number(struct cursor *from, size_t width) {
    struct cursor digits = take(from, width);
    size_t value = 0;
    for (size_t i = 0; i < digits.len; i++)
        value = value << 8 | digits.data[i];
    return value;
}

static struct cursor take_vector(struct cursor *from, size_t width) {
    return take(from, take_number(from, width));
}

static bool parse_name(struct cursor extension, struct host *name) {
    struct cursor list = take_vector(&extension, 2);
    size_t type = take_number(&list, 1);
    struct cursor text = take_vector(&list, 2);
    return type == NAME_IS_HOST && !list.len && !extension.len &&
        host_parse_name(name, (const char *)text.data, text.len);
}

static enum hello_result parse_message(const struct buf *message, struct host *name) {
    bool overrun = false, named = false;
    struct cursor all = { (const uint8_t *)buf_text(message), message->len, &overrun };
    size_t type = take_number(&all, 1);
    struct cursor body = take_vector(&all, 3);
    if (overrun)
        return HELLO_MORE;
    take(&body, VERSION_AND_RANDOM);
    take_vector(&body, 1); /* session */
    take_vector(&body, 2); /* cipher suites */
    take_vector(&body, 1); /* compression methods */
    struct cursor extensions = body.len ? take_vector(&body, 2) : body;
    while (extensions.len && !overrun) {
        size_t kind = take_number(&extensions, 2);
        struct cursor extension = take_vector(&extensions, 2);
        if (kind != SERVER_NAME)
            continue;
        if (named || !parse_name(extension, name))
            return HELLO_MALFORMED;
        named = true;
    }
    if (type != CLIENT_HELLO || overrun || body.len || all.len)
        return HELLO_MALFORMED;
    return named ? HELLO_NAMED : HELLO_NAMELESS;
}

static enum hello_result want(struct hello *hello, size_t len) {
    hello->wanted = len;
    return len > INPUT_LIMIT ? HELLO_MALFORMED : HELLO_MORE;
}

enum hello_result hello_scan(struct hello *hello, const struct buf *input, struct host *name) {
    const uint8_t *data = (const uint8_t *)buf_text(input);
    /* Byte by byte at first: another protocol may send very little and then wait. */
    if ((input->len > 0 && (data[0] < RECORD_FIRST || data[0] > RECORD_LAST)) ||
        (input->len > 1 && data[1] != TLS_MAJOR))
        return HELLO_NOT_TLS;
    if (input->len < 2)
        return want(hello, input->len + 1);

    enum hello_result result = HELLO_MORE;
    while (result == HELLO_MORE) {
        bool overrun = false;
        struct cursor record = { data + hello->used, input->len - hello->used, &overrun };
        size_t type = take_number(&record, 1);
        take(&record, 2);
        size_t len = take_number(&record, 2), end = hello->used + RECORD_HEADER + len;
        if (overrun)
            return want(hello, hello->used + RECORD_HEADER);
        /* Some servers skip an alert that precedes the hello, so it cannot go unread. */
        if (type != RECORD_HANDSHAKE || !len || len > RECORD_LIMIT)
            return HELLO_MALFORMED;
        if (input->len < end)
            return want(hello, end);
        buf_add(&hello->message, record.data, len);
        hello->used = end;
        result = parse_message(&hello->message, name);
    }
    return result;
}
