/* Tunnels: bytes pass untouched, once a TLS hello at their start has named the right server. */
#include "netproxy/proxy/conn.h"

#define FIRST_WRITE 16384

static const struct dialect established = { .tunnels = true };

static void relay(struct conn *conn) {
    enum flow_result up = conn_pump(conn, &conn->up), down = conn_pump(conn, &conn->down);
    if (up == FLOW_BROKEN || down == FLOW_BROKEN)
        conn_reset(conn);
    else if (up != FLOW_WAIT && down != FLOW_WAIT)
        conn_finish(conn);
}

static void hand_over(struct conn *conn) {
    int result = stream_flush(&conn->client, &conn->down.pending);
    if (result == 0)
        chan_send(supervisor, PROXY_HANDOVER, TEXT(conn->aide), FD(stream_fd(&conn->client)));
    if (result != STREAM_WAIT)
        conn->step = NULL;
}

void tunnel_relay(struct conn *conn) {
    conn->dialect = &established;
    conn->up.remaining = conn->down.remaining = FLOW_UNTIL_END;
    http_free(&conn->request);
    conn_next(conn, conn->aide ? hand_over : relay, 0);
}

/* A client that dialled an address may use any name that it could have dialled instead. */
static bool name_fits(const struct conn *conn, struct host name) {
    name.port = conn->target.port;
    return streq(name.name, conn->target.name) ||
        (conn->target.numeric && conn_judge(conn, &name, false).verdict == GATE_PASS);
}

static void release_hello(struct conn *conn) {
    buf_add(&conn->up.pending, buf_text(&conn->input), conn->input.len);
    buf_free(&conn->input);
    buf_free(&conn->hello.message);
    conn_next(conn, relay, 0);
}

static void inspect_hello(struct conn *conn) {
    /* In some protocols the server speaks first, so its direction is open already. */
    enum flow_result down = conn_pump(conn, &conn->down);
    enum hello_result hello = HELLO_MORE;
    struct host name;
    int result = 1;
    while (result > 0 && (hello = hello_scan(&conn->hello, &conn->input, &name)) == HELLO_MORE)
        result = stream_fill(&conn->client, &conn->input, conn->hello.wanted);
    /* Careless servers expect the client's first write in one piece. */
    if (hello == HELLO_NOT_TLS &&
        stream_fill(&conn->client, &conn->input, FIRST_WRITE) == STREAM_FAILED)
        result = STREAM_FAILED;

    /* One byte before the end is no hello; more is part of one, and must not get out unread. */
    if (down == FLOW_BROKEN || result == STREAM_FAILED || (!result && conn->input.len > 1)) {
        conn_reset(conn);
    } else if (hello == HELLO_MALFORMED) {
        conn_block(conn, "its TLS hello is malformed", NULL);
    } else if (hello == HELLO_NAMED && !name_fits(conn, name)) {
        AUTO_FREE char *reason = xasprintf("its TLS hello names another server, %s", name.name);
        conn_block(conn, reason, NULL);
    } else if (result != STREAM_WAIT) {
        release_hello(conn);
    }
}

void tunnel_start(struct conn *conn) {
    tunnel_relay(conn);
    if (!conn->aide)
        conn_next(conn, inspect_hello, 0);
}
