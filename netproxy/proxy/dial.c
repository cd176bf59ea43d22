/* From a target to an open connection: check the name, resolve it, vet an address, dial that. */
#include <errno.h>

#include "netproxy/proxy/conn.h"

/* How long an address may stay silent while there are others to try. */
#define ATTEMPT_SECONDS 3

static conn_step try_next_address;

static void unreachable(struct conn *conn, const char *cause) {
    char target[HOST_TEXT_SIZE];
    host_text(&conn->target, false, target);
    if (conn->company)
        conn_refuse(conn, REFUSAL_UNREACHABLE, "cannot reach %s through the proxy in %s: %s.",
            target, conn->company->variable, cause);
    else
        conn_refuse(conn, REFUSAL_UNREACHABLE, "cannot reach %s: %s.", target, cause);
}

static void block(struct conn *conn, const struct host *host, struct gate_ruling ruling) {
    AUTO_FREE char *reason = host == &conn->target
        ? xstrdup(ruling.reason)
        : xasprintf("it resolves to %s, and %s", host->name, ruling.reason);
    conn_block(conn, reason, ruling.grantable ? host : NULL);
}

/* Whether the step may go on with host. If not, the connection is now held or over. */
static bool admit(struct conn *conn, const struct host *host, struct gate_ruling ruling) {
    char entry[HOST_TEXT_SIZE];
    if (ruling.verdict == GATE_PASS) {
        /* A request whose sender gave up during the question is not made after all. */
        if (conn->wanted && stream_hung_up(&conn->client))
            conn_reset(conn);
        xreplace(&conn->wanted, NULL);
        conn->question = 0;
        return conn->step != NULL;
    }
    if (ruling.verdict == GATE_CLOSED || conn->declined ||
        (!conn->question && !(conn->question = gate_ask(host, &conn->target))))
        block(conn, host, ruling);
    else
        xreplace(&conn->wanted, host_text(host, true, entry));
    return false;
}

static void succeed(struct conn *conn) {
    char target[HOST_TEXT_SIZE];
    chan_send(supervisor, PROXY_CONNECTED, TEXT(host_text(&conn->target, false, target)));
    conn_next(conn, conn->dialect->connected, 0);
}

/* Only the status is passed on: the rest of a proxy's refusal may quote the password. */
static void await_company_tunnel(struct conn *conn) {
    int result = stream_flush(&conn->origin, &conn->up.pending);
    if (result == 0)
        result = conn_read_head(conn, &conn->origin);
    if (result == STREAM_WAIT && !conn->expired)
        return;
    AUTO_HEAD struct http_head reply = { 0 };
    if (result <= 0 || http_parse_response(&reply, &conn->input)) {
        unreachable(conn, "it gave no proper answer");
    } else if (reply.status / 100 != 2) {
        AUTO_FREE char *cause = xasprintf("it answered %d%s", reply.status,
            reply.status == 407 ? ", so check the user name and password" : "");
        unreachable(conn, cause);
    } else {
        buf_free(&conn->input);
        succeed(conn);
    }
}

static void greet_company(struct conn *conn) {
    const struct company *company = conn->company;
    const char *cause = NULL;
    char target[HOST_TEXT_SIZE];
    int result =
        company->tls ? stream_secure(&conn->origin, company->tls, &company->host, &cause) : 0;
    if (result == STREAM_WAIT && !conn->expired)
        return;
    if (result < 0) {
        unreachable(conn, cause);
    } else if (conn->dialect->tunnels) {
        host_text(&conn->target, false, target);
        buf_printf(&conn->up.pending, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", target, target,
            buf_text(&company->credential));
        conn_next(conn, await_company_tunnel, 2 * HANDSHAKE_SECONDS);
    } else {
        succeed(conn);
    }
}

static void await_connect(struct conn *conn) {
    int result = stream_connected(&conn->origin);
    if (result == STREAM_WAIT && !conn->expired)
        return;
    if (result < 0) {
        conn->dial_error = result == STREAM_WAIT ? ETIMEDOUT : errno;
        stream_close(&conn->origin, false);
        conn_next(conn, try_next_address, 0);
        return;
    }
    resolve_free(conn->lookup);
    conn->lookup = NULL;
    conn_next(conn, conn->company ? greet_company : succeed, HANDSHAKE_SECONDS);
}

/* The index of the first address from start that may be dialled, or the count. */
static size_t find_vetted(const struct conn *conn, size_t start) {
    /* The address of a company proxy is the person's own choice. */
    for (; !conn->company && start < conn->lookup->count; start++) {
        struct host address = resolve_address(conn->lookup, start);
        if (conn_judge(conn, &address, true).verdict == GATE_PASS)
            break;
    }
    return start;
}

static void try_next_address(struct conn *conn) {
    size_t count = conn->lookup->count;
    for (size_t index; (index = find_vetted(conn, conn->next_address)) < count;) {
        struct host address = resolve_address(conn->lookup, index);
        conn->next_address = index + 1;
        if (stream_connect(&conn->origin, &address)) {
            if (!conn->company)
                conn->address = address;
            conn_next(conn, await_connect,
                find_vetted(conn, index + 1) < count ? ATTEMPT_SECONDS : HANDSHAKE_SECONDS);
            return;
        }
        conn->dial_error = conn->dial_error ? conn->dial_error : errno;
    }
    unreachable(conn, strerror(conn->dial_error));
}

static void await_addresses(struct conn *conn) {
    if (!conn->lookup->done)
        return;
    if (!conn->lookup->count) {
        unreachable(conn, conn->lookup->fault);
        return;
    }
    struct host first = resolve_address(conn->lookup, 0);
    struct gate_ruling ruling = { GATE_PASS };
    if (find_vetted(conn, 0) == conn->lookup->count)
        ruling = conn_judge(conn, &first, true);
    if (admit(conn, &first, ruling)) {
        conn->next_address = 0;
        conn->dial_error = 0;
        conn_next(conn, try_next_address, 0);
    }
}

void dial_start(struct conn *conn) {
    if (!admit(conn, &conn->target, conn_judge(conn, &conn->target, false)))
        return;
    /* Only a cell trusts a presenter, and what that dials is judged again. */
    if (conn->dialect->tunnels && conn->listener >= 0 &&
        (conn->aide = gate_credential(&conn->target))) {
        conn_next(conn, conn->dialect->connected, 0);
        return;
    }
    const struct company *company = company_for(&conn->target, conn->dialect->tunnels);
    conn->company = company;
    conn->admitted = true;
    if (company && company->fault) {
        unreachable(conn, company->fault);
    } else if (company && streq(conn->request.method, "TRACE")) {
        conn_block(conn, "TRACE would echo the credentials of the company proxy", NULL);
    } else {
        conn->lookup = resolve_start(company ? &company->host : &conn->target, conn->wake);
        conn_next(conn, await_addresses, 0);
    }
}
