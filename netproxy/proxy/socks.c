/* SOCKS5 (RFC 1928): CONNECT, without authentication. */
#include "netproxy/proxy/conn.h"

#define GREETING_HEADER 2
#define REQUEST_HEADER 4
#define PORT_SIZE 2

enum { VERSION = 5, METHOD_NONE = 0, METHOD_UNACCEPTABLE = 0xff, COMMAND_CONNECT = 1 };
enum { ADDRESS_IPV4 = 1, ADDRESS_NAME = 3, ADDRESS_IPV6 = 4 };
enum { REPLY_OK, REPLY_FAILED, REPLY_FORBIDDEN, REPLY_UNREACHABLE = 4, REPLY_BAD_COMMAND = 7 };

static void reply(struct conn *conn, uint8_t code) {
    const uint8_t message[REQUEST_HEADER + 4 + PORT_SIZE] = { VERSION, code, 0, ADDRESS_IPV4 };
    buf_add(&conn->down.pending, message, sizeof(message));
}

static void refuse(struct conn *conn, enum refusal refusal, const char *text) {
    static const uint8_t codes[] = { [REFUSAL_MALFORMED] = REPLY_FAILED,
        [REFUSAL_BLOCKED] = REPLY_FORBIDDEN,
        [REFUSAL_UNREACHABLE] = REPLY_UNREACHABLE };
    reply(conn, codes[refusal]);
}

static void connected(struct conn *conn) {
    reply(conn, REPLY_OK);
    tunnel_start(conn);
}

static const struct dialect socks = { true, connected, refuse };

/* The first len bytes of the message, or NULL if the step has to return. */
static const uint8_t *need(struct conn *conn, size_t len) {
    int result = stream_flush(&conn->client, &conn->down.pending);
    if (result == 0 && (result = stream_fill(&conn->client, &conn->input, len)) > 0)
        return (const uint8_t *)conn->input.data;
    if (result != STREAM_WAIT || conn->expired)
        conn_reset(conn);
    return NULL;
}

static void read_request(struct conn *conn) {
    const uint8_t *request = need(conn, REQUEST_HEADER + 1);
    if (!request)
        return;
    uint8_t type = request[3];
    size_t start = REQUEST_HEADER + (type == ADDRESS_NAME);
    size_t len = type == ADDRESS_NAME ? request[4] : type == ADDRESS_IPV6 ? 16 : 4;
    if (!(request = need(conn, start + len + PORT_SIZE)))
        return;
    bool valid = type == ADDRESS_IPV4 || type == ADDRESS_IPV6;
    if (valid)
        host_set_address(&conn->target, request + start, len);
    else if (type == ADDRESS_NAME)
        valid = host_parse_name(&conn->target, (const char *)request + start, len);
    conn->target.port = request[start + len] << 8 | request[start + len + 1];

    if (request[1] != COMMAND_CONNECT) {
        reply(conn, REPLY_BAD_COMMAND);
        conn_finish(conn);
    } else if (request[0] != VERSION || !valid || !conn->target.port) {
        conn_refuse(conn, REFUSAL_MALFORMED, "a SOCKS5 request names no proper host and port");
    } else {
        conn_next(conn, dial_start, 0);
    }
    buf_free(&conn->input);
}

void socks_start(struct conn *conn) {
    conn->dialect = &socks;
    const uint8_t *greeting = need(conn, GREETING_HEADER);
    if (!greeting || !(greeting = need(conn, GREETING_HEADER + greeting[1])))
        return;
    bool agreed = memchr(greeting + GREETING_HEADER, METHOD_NONE, greeting[1]);
    const uint8_t choice[] = { VERSION, agreed ? METHOD_NONE : METHOD_UNACCEPTABLE };
    buf_add(&conn->down.pending, choice, sizeof(choice));
    buf_free(&conn->input);
    if (agreed)
        conn_next(conn, read_request, HANDSHAKE_SECONDS);
    else
        conn_finish(conn);
}
