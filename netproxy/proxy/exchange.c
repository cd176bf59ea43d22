/*
 * HTTP clients: CONNECT, and plain requests one at a time. The end of every message is tracked, so
 * that each request on a kept-alive connection is checked like the first.
 */
#include <errno.h>

#include "netproxy/proxy/conn.h"
#include "netproxy/proxy/present.h"
#include "netproxy/proxy/secret.h"

#define KEEP_ALIVE_SECONDS 120

static void refuse(struct conn *conn, enum refusal refusal, const char *text) {
    /* Of a failed CONNECT, most clients show this line at best. */
    static const char *const statuses[] = { [REFUSAL_MALFORMED] = "400 Bad Request",
        [REFUSAL_BLOCKED] = "403 Blocked by the kigi sandbox",
        [REFUSAL_UNREACHABLE] = "502 Bad Gateway" };
    AUTO_FREE char *body = xasprintf("kigi: %s\n", text);
    buf_printf(&conn->down.pending,
        "HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
        "Connection: close\r\n\r\n%s",
        statuses[refusal], strlen(body), streq(conn->request.method, "HEAD") ? "" : body);
}

static bool is_presenter(const struct conn *conn) {
    return conn->client.tls != NULL;
}

/* After an upgrade, unchecked requests might reach a company proxy, or a credential come back. */
static const char *upgrade_of(const struct conn *conn, const struct http_head *head) {
    return conn->company || is_presenter(conn) ? NULL : http_field(head, "upgrade");
}

static void end_head(struct flow *flow, const char *upgrade, bool closes) {
    if (upgrade)
        buf_printf(&flow->pending, "Connection: Upgrade\r\nUpgrade: %s\r\n", upgrade);
    else if (closes)
        buf_puts(&flow->pending, "Connection: close\r\n");
    buf_puts(&flow->pending, "\r\n");
}

static void expect_body(struct flow *flow, const struct http_head *head, uint64_t unstated) {
    flow->chunk = head->chunked ? CHUNK_SIZE : CHUNK_NONE;
    flow->remaining = head->chunked ? 0 : head->length < 0 ? unstated : (uint64_t)head->length;
}

static void bad_response(struct conn *conn, const char *fault) {
    char target[HOST_TEXT_SIZE];
    conn_refuse(conn, REFUSAL_UNREACHABLE, "no usable response from %s: %s.",
        host_text(&conn->target, false, target), fault);
}

static void pass_response(struct conn *conn, const struct http_head *response, bool request_sent) {
    int status = response->status;
    conn->answered = status >= 200;
    if (conn->answered && status != 204 && status != 304 && !streq(conn->request.method, "HEAD"))
        expect_body(&conn->down, response, FLOW_UNTIL_END);
    /* After an early answer, nobody can tell the rest of the body from the next request. */
    conn->last |= conn->answered &&
        (response->closes || !request_sent || conn->down.remaining == FLOW_UNTIL_END);
    buf_printf(&conn->down.pending, "HTTP/1.1 %d %s\r\n", status, response->reason);
    http_add_fields(&conn->down.pending, response);
    end_head(&conn->down, status == 101 ? upgrade_of(conn, response) : NULL,
        conn->answered && conn->last);
    if (is_presenter(conn)) {
        secret_mask(&conn->down.pending);
        conn->down.masks = true;
    }
    if (conn->presents && status == 401)
        secret_expire();
    if (status == 101)
        tunnel_relay(conn);
}

/* Returns whether a head was passed on and the exchange continues. */
static bool read_response(struct conn *conn, bool request_sent) {
    AUTO_HEAD struct http_head response = { 0 };
    const char *fault = NULL;
    conn_step *step = conn->step;
    int result = conn_read_head(conn, &conn->origin);
    if (result == STREAM_WAIT)
        return false;
    if (result <= 0 && conn->reused && !conn->input.len)
        conn_finish(conn); /* the origin had timed out: clients know to try again */
    else if (result <= 0)
        bad_response(conn, "its head is cut short or too long");
    else if ((fault = http_parse_response(&response, &conn->input)) ||
        (conn->presents && (fault = present_check_reply(&response))))
        bad_response(conn, fault);
    else if (conn->company && response.status == 407)
        bad_response(conn, "the company proxy answered 407, so check the user name and password");
    else if (conn->company && http_field(&response, "x-squid-error"))
        bad_response(conn, "the company proxy refused or failed"); /* its page quotes our head */
    else if (response.status == 101 && (!request_sent || !upgrade_of(conn, &conn->request)))
        bad_response(conn, "it switched protocols unasked");
    else
        pass_response(conn, &response, request_sent);
    buf_free(&conn->input);
    return conn->step == step;
}

static void relay_exchange(struct conn *conn) {
    const char *next = NULL;
    enum flow_result up = conn_pump(conn, &conn->up), down = conn_pump(conn, &conn->down);
    conn->last |= up == FLOW_REJECTED;
    if (up == FLOW_BROKEN && !conn->answered) {
        conn_refuse(conn, REFUSAL_MALFORMED, "the request's body is cut short or misframed.");
        return;
    }
    if (down == FLOW_DONE && !conn->answered && read_response(conn, up == FLOW_DONE)) {
        down = conn_pump(conn, &conn->down);
        if (!conn->answered)
            conn_wake(conn);
    }
    if (conn->step != relay_exchange)
        return;

    bool complete = down == FLOW_DONE && conn->answered;
    if (up == FLOW_BROKEN || down == FLOW_BROKEN || down == FLOW_REJECTED) {
        conn_reset(conn);
    } else if (complete && conn->last) {
        conn_finish(conn);
    } else if (complete) {
        http_free(&conn->request);
        conn_next(conn, exchange_start, KEEP_ALIVE_SECONDS);
    } else if (up == FLOW_DONE) {
        /* The origin learns that its client has left, as it would without a proxy. */
        ssize_t got = stream_peek(&conn->client, 1, &next);
        if (got == STREAM_FAILED)
            conn_reset(conn);
        else if (got == 0)
            conn->last |= stream_finish(&conn->origin);
    }
}

void exchange_send(struct conn *conn) {
    const struct http_head *request = &conn->request;
    struct buf *out = &conn->up.pending;
    char authority[HOST_TEXT_SIZE];
    host_text(&conn->target, false, authority);
    if (conn->target.port == 80)
        *strrchr(authority, ':') = '\0';
    buf_printf(out, "%s %s%s%s HTTP/1.%d\r\n", request->method, conn->company ? "http://" : "",
        conn->company ? authority : "", request->path, !request->old);
    if (!http_field(request, "host"))
        buf_printf(out, "Host: %s\r\n", authority);
    http_add_fields(out, request);
    if (conn->company)
        buf_puts(out, buf_text(&conn->company->credential));
    end_head(&conn->up, upgrade_of(conn, request), request->closes);
    expect_body(&conn->up, request, 0);
    conn->answered = false;
    conn->last = request->closes;
    conn_next(conn, relay_exchange, 0);
}

static void confirm_tunnel(struct conn *conn) {
    buf_puts(&conn->down.pending, "HTTP/1.1 200 Connection established\r\n\r\n");
    tunnel_start(conn);
}

static const struct dialect plain = { false, exchange_send, refuse };
static const struct dialect tunnelled = { true, confirm_tunnel, refuse };

static void route_request(struct conn *conn) {
    const struct host *target = &conn->request.target;
    if (is_presenter(conn)) {
        conn_next(conn, present_request, 0);
        return;
    }
    /* An origin that is still open is still allowed: conn_review() would have cut it. */
    conn->reused = conn->origin.event && conn->request.path &&
        streq(target->name, conn->target.name) && target->port == conn->target.port &&
        !streq(conn->request.method, "TRACE");
    if (!conn->reused)
        conn_hang_up(conn);
    conn->target = *target;
    conn->dialect = conn->request.path ? &plain : &tunnelled;
    conn_next(conn, conn->reused ? exchange_send : dial_start, 0);
}

void exchange_start(struct conn *conn) {
    const char *fault = NULL, *stray = NULL;
    conn->dialect = &plain;
    if (conn->origin.event && stream_peek(&conn->origin, 1, &stray) != STREAM_WAIT)
        conn_hang_up(conn);
    int result = conn_read_head(conn, &conn->client);
    if (result == STREAM_WAIT && !conn->expired)
        return;
    if (result == STREAM_FAILED && errno == EMSGSIZE)
        conn_refuse(conn, REFUSAL_MALFORMED, "the request's head is longer than 64 KiB.");
    else if (result <= 0)
        conn_finish(conn);
    else if ((fault = conn->direct ? http_parse_direct(&conn->request, &conn->input, &conn->target)
                                   : http_parse_request(&conn->request, &conn->input)))
        conn_refuse(conn, REFUSAL_MALFORMED, "the proxy refused a request: %s.", fault);
    else
        route_request(conn);
    buf_free(&conn->input);
}
