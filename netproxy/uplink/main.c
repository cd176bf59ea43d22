/* kigi-uplink: makes one client's HTTP requests to one origin, adding the credential. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/role.h"
#include "netproxy/uplink/relay.h"
#include "netproxy/uplink/service.h"
#include "netproxy/uplink/transfer.h"

enum { AWAITING_ENDPOINT = CHAN_FIRST_STATE, SERVING = 2, AWAITING_KEY = 4, AWAITING_SERVICE = 8 };

static struct transfer transfer;
static struct chan *supervisor;
static struct {
    struct buf *line;
    char *refusal;
} wanted_key;
static struct {
    struct strv options;
    int fd, error;
} shared;

/*
 * GnuTLS comes with libcurl's other protocols, and its constructor asks this before it sets itself
 * up, at a cost of nearly 1 MiB. A libcurl that uses it for TLS sets it up by itself.
 */
int _gnutls_global_init_skip(void);
int _gnutls_global_init_skip(void) {
    return 1;
}

static void on_end(void *context, const char *cause) {
    if (transfer.phase != PHASE_IDLE)
        transfer_meter(&transfer);
    if (cause)
        fatal("%s", cause);
    _exit(0);
}

static bool on_request(void *context, struct msg *msg) {
    int64_t id = msg_num(msg);
    const char *route = msg_text(msg);
    const char *content_type = msg_text(msg);
    return transfer_request(&transfer, id, route, content_type, msg_bytes(msg));
}

static bool on_steer(void *context, struct msg *msg) {
    const char *target = msg_text(msg);
    return transfer_steer(&transfer, target, msg_list(msg));
}

static bool on_abort(void *context, struct msg *msg) {
    transfer_abort(&transfer, msg_num(msg));
    return true;
}

static const struct route client_routes[] = {
    { CLIENT_REQUEST, ANY_STATE, on_request },
    { CLIENT_STEER, ANY_STATE, on_steer },
    { CLIENT_ABORT, ANY_STATE, on_abort },
    { 0 },
};
static const struct peer client_peer = { "the uplink's client", client_routes, on_end };

static int connect_service(void);

static bool on_endpoint(void *context, struct msg *msg) {
    strv_add_all(&transfer.endpoint.routes, strv_items(msg_list(msg)));
    strv_add_all(&transfer.endpoint.headers, strv_items(msg_list(msg)));
    const struct strv *options = msg_list(msg);
    transfer.client = chan_new(msg_fd(msg), &client_peer, NULL, NULL);
    transfer.endpoint.tunnel = msg_fd(msg);
    transfer.endpoint.open_tunnel = pairs_get(options, "tunnels") ? connect_service : NULL;
    transfer.meter = pairs_get(options, "metered") ? supervisor : NULL;
    if (pairs_get(options, "socket")) {
        strv_add_all(&shared.options, strv_items(options));
    } else {
        service_expand(&transfer.endpoint, options);
        endpoint_open(&transfer.endpoint, transfer.curl, options);
    }
    chan_set_state(supervisor, SERVING);
    return true;
}

static bool on_key(void *context, struct msg *msg) {
    const char *key = msg_text(msg);
    service_key_line(key, msg_num(msg), wanted_key.line);
    const char *refusal = msg_text(msg);
    wanted_key.refusal = is_empty(refusal) ? NULL : xstrdup(refusal);
    chan_set_state(supervisor, SERVING);
    return true;
}

static bool on_later(void *context, struct msg *msg) {
    transfer.retry_after = msg_num(msg);
    wanted_key.refusal = xstrdup(msg_text(msg));
    chan_set_state(supervisor, SERVING);
    return true;
}

static bool on_service(void *context, struct msg *msg) {
    shared.fd = msg_fd(msg);
    shared.error = (int)msg_num(msg);
    chan_set_state(supervisor, SERVING);
    return true;
}

static const struct route supervisor_routes[] = {
    { SUP_ENDPOINT, AWAITING_ENDPOINT, on_endpoint },
    { SUP_KEY, AWAITING_KEY, on_key },
    { KEYD_LATER, AWAITING_KEY, on_later },
    { SUP_SERVICE, AWAITING_SERVICE, on_service },
    { 0 },
};
static const struct peer supervisor_peer = { "the supervisor", supervisor_routes, on_end };

static void wait_until_serving(void) {
    while (chan_state(supervisor) != SERVING)
        chan_wait(supervisor, -1);
}

/* Blocking costs nothing: no request can go on without the answer. */
static char *fetch_key(bool refused, struct buf *key) {
    wanted_key.line = key;
    chan_set_state(supervisor, AWAITING_KEY);
    chan_send(supervisor, UPLINK_WANTS_KEY, NUM(refused));
    wait_until_serving();
    return wanted_key.refusal;
}

static int connect_service(void) {
    chan_set_state(supervisor, AWAITING_SERVICE);
    chan_send(supervisor, UPLINK_WANTS_SERVICE);
    wait_until_serving();
    errno = shared.error;
    return shared.fd;
}

int main(void) {
    role_start("kigi-uplink", SIGKILL);
    transfer.fetch_key = fetch_key;
    transfer_init(&transfer);
    supervisor = chan_new(ROLE_FD, &supervisor_peer, NULL, NULL);
    wait_until_serving();
    if (shared.options.len > 0)
        relay_run(chan_fd(transfer.client), &shared.options, connect_service);

    for (;;) {
        int timeout_ms = transfer_advance(&transfer);
        struct curl_waitfd peers[] = {
            { ROLE_FD, CURL_WAIT_POLLIN },
            { chan_fd(transfer.client),
                CURL_WAIT_POLLIN | (transfer.paused ? CURL_WAIT_POLLOUT : 0) },
        };
        if (curl_multi_poll(transfer.multi, peers, NITEMS(peers), timeout_ms, NULL))
            fatal("cannot wait for the network");
        chan_wait(supervisor, 0);
        chan_wait(transfer.client, 0);
    }
}
