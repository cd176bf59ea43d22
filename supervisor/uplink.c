#include "supervisor/includes.h"

static bool on_wants_key(void *context, struct msg *msg) {
    struct uplink *uplink = context;
    if (uplink->auth)
        return auth_serve(uplink->auth, uplink->child.chan, msg_num(msg));
    chan_send(uplink->child.chan, SUP_KEY, TEXT(NULL), NUM(false), TEXT(NULL));
    return true;
}

static int open_tunnel(const char *url) {
    AUTO_STRV struct strv parts = { 0 }, hosts = { 0 };
    strv_split(&parts, url, "/?#");
    if (parts.len > 1 && !host_entry_fault(parts.item[1]) && !strchr(parts.item[1], '*'))
        strv_add(&hosts, parts.item[1]);
    return network_connect(&hosts);
}

static bool on_wants_service(void *context, struct msg *msg) {
    struct uplink *uplink = context;
    AUTO_CLOSE int fd = uplink->tunnel_to
        ? open_tunnel(uplink->tunnel_to)
        : site_connect(uplink->service ? uplink->service : "/", SOCK_STREAM | SOCK_NONBLOCK);
    chan_send(uplink->child.chan, SUP_SERVICE, FD(fd), NUM(errno));
    return uplink->service || uplink->tunnel_to;
}

static void on_ended(void *context, const char *cause) {
    struct uplink *uplink = context;
    if (cause && !uplink->tunnel_to)
        fatal("%s", cause);
    uplink_stop(uplink);
    if (uplink->crashed)
        uplink->crashed();
}

static const struct route uplink_routes[] = { { UPLINK_WANTS_KEY, ANY_STATE, on_wants_key },
    { UPLINK_WANTS_SERVICE, ANY_STATE, on_wants_service }, { 0 } };
static const struct peer peer = { "kigi-uplink", uplink_routes, on_ended };

int uplink_start(
    struct uplink *uplink, const struct strv *routes, const struct strv *headers, int proxy) {
    int ends[2];
    child_socketpair(ends);
    strv_add_all(&uplink->options, WORDS("home", launch.home, "kigi_home", launch.kigi_home));
    environment_add_proxy_options(&uplink->options);
    pairs_add(&uplink->options, "socket", uplink->service);
    pairs_add(&uplink->options, "tunnels", uplink->tunnel_to ? "true" : NULL);
    uplink->child = child_start(&peer, uplink, false);
    chan_send(uplink->child.chan, SUP_ENDPOINT, LIST(routes), LIST(headers), LIST(&uplink->options),
        FD(ends[1]), FD(proxy));
    strv_free(&uplink->options);
    close(ends[1]);
    return ends[0];
}

void uplink_stop(struct uplink *uplink) {
    struct auth *auth = uplink->auth;
    uplink->auth = NULL;
    auth_free(auth);
    child_stop(&uplink->child, false);
}
