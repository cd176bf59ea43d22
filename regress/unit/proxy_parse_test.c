/* The proxy's parsers: HTTP heads and the TLS hello. */
#include <atf-c.h>

#include "netproxy/proxy/hello.h"
#include "netproxy/proxy/http.h"

#define GET "GET http://a.test/ HTTP/1.1\r\n"
#define LITERAL(text) ((struct bytes){ text, sizeof(text) - 1 })
#define NAME_A "\0\0\0\x0b\0\x09\0\0\6A.test"
#define PADDING "\0\x15\0\2\0\0"

static const char *parse_request(struct http_head *head, const char *lines) {
    AUTO_BUF struct buf text = { 0 };
    buf_printf(&text, "%s\r\n\r\n", lines);
    return http_parse_request(head, &text);
}

ATF_TC_WITHOUT_HEAD(a_request_with_two_readings_is_refused);
ATF_TC_BODY(a_request_with_two_readings_is_refused, tc) {
    const char *const *bad = WORDS("", "GET", "GET / HTTP/1.1", "GET http://a.test/ HTTP/2.0",
        "GET  http://a.test/ HTTP/1.1", "GET http://a.test/ x HTTP/1.1",
        "GET http://a.test@b.test/ HTTP/1.1", "GET http://a.test#.b.test/ HTTP/1.1",
        "GET http://0x7f.1/ HTTP/1.1", "GET https://a.test/ HTTP/1.1", "CONNECT a.test HTTP/1.1",
        GET "Host: b.test", GET "Host: a.test:81", GET "Host: a.test\r\nHost: a.test",
        GET "Host : a.test", GET "A: b\r\n Host: b.test", GET "A: b\rHost: b.test",
        GET "Content-Length: 1\r\nContent-Length: 2", GET "Content-Length: +1",
        GET "Content-Length: 1, 1", GET "Content-Length: 18446744073709551617",
        GET "Transfer-Encoding: chunked\r\nContent-Length: 0", GET "Transfer-Encoding: xchunked",
        "GET http://a.test/ HTTP/1.0\r\nTransfer-Encoding: chunked");
    for (; *bad; bad++) {
        AUTO_HEAD struct http_head head = { 0 };
        ATF_CHECK_MSG(parse_request(&head, *bad), "accepted: %s", *bad);
    }
}

ATF_TC_WITHOUT_HEAD(hop_fields_are_dropped_but_never_the_framing);
ATF_TC_BODY(hop_fields_are_dropped_but_never_the_framing, tc) {
    AUTO_HEAD struct http_head head = { 0 };
    AUTO_BUF struct buf out = { 0 };
    ATF_REQUIRE(!parse_request(&head,
        "\r\nPUT HTTP://A.test?q HTTP/1.1\nhost:a.TEST \r\ncontent-length: 007\r\nX: y\r\n"
        "Connection: close, x, Host, Content-Length\r\nProxy-Authorization: z\r\nKept: 1"));
    http_add_fields(&out, &head);
    ATF_CHECK_STREQ("host: a.TEST\r\nKept: 1\r\nContent-Length: 7\r\n", out.data);
    ATF_CHECK_STREQ("/?q", head.path);
    ATF_CHECK(head.closes && head.target.port == 80);
}

ATF_TC_WITHOUT_HEAD(a_chunk_size_is_plain_hexadecimal);
ATF_TC_BODY(a_chunk_size_is_plain_hexadecimal, tc) {
    uint64_t size = 0;
    ATF_CHECK(http_chunk_size("1aF ;x=y", &size) && size == 0x1af);
    for (const char *const *bad = WORDS("", "0x1", "-1", " 1", "1 2", "1;\r", "ffffffffffffffff");
         *bad; bad++)
        ATF_CHECK_MSG(!http_chunk_size(*bad, &size), "accepted: %s", *bad);
}

static void add_number(struct buf *out, size_t value, int width) {
    while (width--)
        buf_putc(out, (char)(value >> 8 * width));
}

/* A hello with these extensions, in records of at most that size. */
static void make_hello(struct buf *wire, struct bytes extensions, size_t record) {
    static const char fixed[34 + 1 + 4 + 2] = { 3, 3, [36] = 2, 0x13, 1, 1 };
    AUTO_BUF struct buf message = { 0 };
    buf_putc(&message, 1);
    add_number(&message, sizeof(fixed) + 2 + extensions.len, 3);
    buf_add(&message, fixed, sizeof(fixed));
    add_number(&message, extensions.len, 2);
    buf_add(&message, extensions.data, extensions.len);
    for (size_t at = 0, len; at < message.len; at += len) {
        len = message.len - at < record ? message.len - at : record;
        buf_puts(wire, "\x16\3\1");
        add_number(wire, len, 2);
        buf_add(wire, message.data + at, len);
    }
}

/* Feeds the scanner just what it asks for. */
static enum hello_result scan(struct bytes wire, struct host *name) {
    AUTO_BUF struct buf input = { 0 };
    struct hello hello = { 0 };
    enum hello_result result = HELLO_MORE;
    while ((result = hello_scan(&hello, &input, name)) == HELLO_MORE && hello.wanted <= wire.len) {
        ATF_REQUIRE(hello.wanted > input.len);
        buf_add(&input, wire.data + input.len, hello.wanted - input.len);
    }
    buf_free(&hello.message);
    return result;
}

static enum hello_result scan_made(struct bytes extensions, size_t record, struct host *name) {
    AUTO_BUF struct buf wire = { 0 };
    make_hello(&wire, extensions, record);
    return scan((struct bytes){ wire.data, wire.len }, name);
}

ATF_TC_WITHOUT_HEAD(the_name_is_found_however_the_hello_is_cut);
ATF_TC_BODY(the_name_is_found_however_the_hello_is_cut, tc) {
    for (size_t record = 1; record < 80; record++) {
        struct host name = { 0 };
        ATF_CHECK_EQ(HELLO_NAMED, scan_made(LITERAL(PADDING NAME_A), record, &name));
        ATF_CHECK_STREQ("a.test", name.name);
        ATF_CHECK_EQ(HELLO_NAMELESS, scan_made(LITERAL(PADDING), record, &name));
    }
}

ATF_TC_WITHOUT_HEAD(a_hello_that_could_hide_a_name_is_malformed);
ATF_TC_BODY(a_hello_that_could_hide_a_name_is_malformed, tc) {
    struct host name;
    const struct bytes bad[] = { LITERAL(NAME_A NAME_A), LITERAL(NAME_A "\0\1\0\x09"),
        LITERAL("\0\0\0\x0a\0\x08\0\0\1a\0\0\1b"), LITERAL("\0\0\0\x08\0\6\0\0\3a\0b") };
    for (size_t i = 0; i < NITEMS(bad); i++)
        ATF_CHECK_EQ(HELLO_MALFORMED, scan_made(bad[i], 512, &name));
    ATF_CHECK_EQ(HELLO_MALFORMED, scan(LITERAL("\x15\3\1\0\2\1\0"), &name));
    ATF_CHECK_EQ(HELLO_MALFORMED, scan(LITERAL("\x16\3\1\0\0"), &name));
}

ATF_TC_WITHOUT_HEAD(other_protocols_are_not_kept_waiting);
ATF_TC_BODY(other_protocols_are_not_kept_waiting, tc) {
    struct host name;
    ATF_CHECK_EQ(HELLO_NOT_TLS, scan(LITERAL("S"), &name));
    ATF_CHECK_EQ(HELLO_NOT_TLS, scan(LITERAL("\x16\0"), &name));
}

ATF_TP_ADD_TCS(tp) {
    ATF_TP_ADD_TC(tp, a_request_with_two_readings_is_refused);
    ATF_TP_ADD_TC(tp, hop_fields_are_dropped_but_never_the_framing);
    ATF_TP_ADD_TC(tp, a_chunk_size_is_plain_hexadecimal);
    ATF_TP_ADD_TC(tp, the_name_is_found_however_the_hello_is_cut);
    ATF_TP_ADD_TC(tp, a_hello_that_could_hide_a_name_is_malformed);
    ATF_TP_ADD_TC(tp, other_protocols_are_not_kept_waiting);
    return atf_no_error();
}
