/* From a client's handshake to a request that carries the credential. */
#include "netproxy/proxy/present.h"

#include <strings.h>

#include "lib/log.h"
#include "netproxy/proxy/conn.h"
#include "netproxy/proxy/secret.h"
#include "netproxy/proxy/tls.h"

#define REFUSAL_LIMIT 4096

static struct host host;
static struct ssl_ctx_st *to_clients, *to_host;
static const char *fault;
static char *username, *refusal;
static int64_t question; /* that is open, or 0 */

void present_setup(struct msg *setup) {
    const char *name = msg_text(setup), *user = msg_text(setup);
    const char *certificate = msg_text(setup), *key = msg_text(setup);
    AUTO_FREE char *new_certificate = NULL, *new_key = NULL;
    AUTO_STRV struct strv trusted = { 0 };
    pairs_add(&trusted, "ca_file", msg_text(setup));
    pairs_add(&trusted, "ca_path", msg_text(setup));
    if (!*certificate) {
        tls_new_authority(&new_certificate, &new_key);
        certificate = new_certificate;
        key = new_key;
        chan_send(supervisor, AIDE_AUTHORITY, TEXT(certificate), TEXT(key));
        chan_flush(supervisor);
    }
    /* The cell warns about such a name, and the proxy sends it no client. */
    if (!host_parse(&host, name, strlen(name), 443))
        return;
    username = xstrdup(*user ? user : "x-access-token");
    to_clients = tls_server(&host, certificate, key);
    to_host = tls_client(&trusted, true, &fault);
}

static void unreachable(struct conn *conn, const char *cause) {
    conn_refuse(conn, REFUSAL_UNREACHABLE, "cannot reach %s: %s.", host.name, cause);
}

static void verify_host(struct conn *conn) {
    const char *cause = NULL;
    int result = stream_secure(&conn->origin, to_host, &host, &cause);
    if (result == 0)
        conn_next(conn, exchange_send, 0);
    else if (result != STREAM_WAIT || conn->expired)
        unreachable(conn, cause);
}

/* The proxy's own words, which name the grant that would help. */
static void pass_refusal(struct conn *conn) {
    if (stream_fill(&conn->origin, &conn->input, REFUSAL_LIMIT) == STREAM_WAIT)
        return;
    const char *text = buf_text(&conn->input), *body = strstr(text, "\r\n\r\nkigi: ");
    body = body ? body + strlen("\r\n\r\nkigi: ") : "the proxy ended.\n";
    conn_refuse(conn, has_prefix(text, "HTTP/1.1 403") ? REFUSAL_BLOCKED : REFUSAL_UNREACHABLE,
        "%.*s", (int)strlen(body) - 1, body);
}

static void await_tunnel(struct conn *conn) {
    int result = stream_flush(&conn->origin, &conn->up.pending);
    if (result == 0)
        result = conn_read_head(conn, &conn->origin);
    if (result > 0 && has_prefix(buf_text(&conn->input), "HTTP/1.1 200")) {
        buf_free(&conn->input);
        conn_next(conn, verify_host, HANDSHAKE_SECONDS);
    } else if (result != STREAM_WAIT) {
        conn_next(conn, pass_refusal, 0);
    }
}

static void await_proxy(struct conn *conn) {
}

bool present_on_server(void *unused, struct msg *msg) {
    char target[HOST_TEXT_SIZE];
    struct conn *conn = conn_find(await_proxy);
    if (conn) {
        stream_open(&conn->origin, msg_fd(msg));
        buf_printf(
            &conn->up.pending, "CONNECT %s HTTP/1.1\r\n\r\n", host_text(&host, false, target));
        conn_next(conn, await_tunnel, 0);
        conn_wake(conn);
    }
    return true;
}

/* What comes back is searched for the credential, so it must be whole and not compressed. */
static void ask_for_plain_reply(struct http_head *request) {
    http_drop_field(request, "range");
    http_drop_field(request, "accept-encoding");
    pairs_add(&request->fields, "Accept-Encoding", "identity");
}

const char *present_check_reply(struct http_head *response) {
    const char *coding = http_field(response, "content-encoding");
    if (response->status == 206 || (!is_empty(coding) && strcasecmp(coding, "identity") != 0))
        return "it is compressed or partial, so it cannot be searched for the credential";
    http_drop_field(response, "accept-ranges");
    return NULL;
}

static void go_to_host(struct conn *conn) {
    secret_insert(&conn->request.fields);
    if (conn->presents)
        ask_for_plain_reply(&conn->request);
    conn->reused = conn->origin.event != NULL;
    if (!conn->reused)
        chan_send(supervisor, AIDE_DIAL);
    conn_next(conn, conn->reused ? exchange_send : await_proxy, 0);
}

static void await_secret(struct conn *conn) {
    if (conn->question)
        return;
    /* A request whose sender gave up during the question is not made after all. */
    if (stream_hung_up(&conn->client))
        conn_reset(conn);
    else if (conn->declined)
        conn_refuse(conn, REFUSAL_BLOCKED, "the credential for %s is not available: %s.", host.name,
            refusal);
    else
        conn_next(conn, present_request, 0);
}

bool present_on_answer(void *unused, struct msg *msg) {
    int64_t answered = msg_num(msg);
    bool usable = secret_set(username, msg_text(msg));
    const char *cause = msg_text(msg);
    xreplace(&refusal, *cause ? cause : "its source gave no token that fits in a header");
    conn_answer(answered, usable ? VERDICT_WITHDRAWN : VERDICT_NO);
    question = 0;
    return true;
}

void present_request(struct conn *conn) {
    static int64_t last_question;
    if (fault) {
        unreachable(conn, fault);
    } else if (strcasecmp(conn->request.method, "TRACE") == 0) {
        conn_refuse(conn, REFUSAL_BLOCKED, "TRACE would echo the credential.");
    } else if (secret_is_set() || !secret_is_wanted(&conn->request.fields)) {
        conn->presents = secret_is_wanted(&conn->request.fields);
        go_to_host(conn);
    } else {
        /* The host would not wait for as long as a person may take. */
        conn_hang_up(conn);
        if (!question)
            chan_send(supervisor, AIDE_ASK, NUM(question = ++last_question), TEXT(""));
        conn->question = question;
        conn_next(conn, await_secret, 0);
    }
}

static void greet_client(struct conn *conn) {
    int result = stream_accept(&conn->client, to_clients);
    if (result == 0) {
        conn_next(conn, exchange_start, HANDSHAKE_SECONDS);
    } else if (result != STREAM_WAIT || conn->expired) {
        log_debug("a client of %s did not complete its TLS handshake", host.name);
        conn->step = NULL;
    }
}

bool present_on_client(void *unused, struct msg *msg) {
    int fd = msg_fd(msg);
    struct conn *conn = fd >= 0 && to_clients ? conn_new(fd) : NULL;
    if (conn) {
        conn->target = host;
        conn->direct = true;
        conn_next(conn, greet_client, HANDSHAKE_SECONDS);
    }
    return fd >= 0 && to_clients;
}
