#include "supervisor/includes.h"

static bool on_wants_key(void *context, struct msg *msg) {
    struct uplink *uplink = context;
    if (uplink->auth)
        return auth_serve(uplink->auth, uplink->child.chan, msg_num(msg));
    chan_send(uplink->child.chan, SUP_KEY, TEXT(NULL), NUM(false), TEXT(NULL));
    return true;
}

static bool on_wants_service(void *context, struct msg *msg) {
    struct uplink *uplink = context;
    const struct strv *url = temp_split(uplink->tunnel_to, "/?#");
    AUTO_CLOSE int fd = uplink->service ? site_connect(uplink->service, false) : -1;
    if (url->len > 0)
        fd = network_connect_to(url->item[1]);
    chan_send(uplink->child.chan, SUP_SERVICE, FD(fd), NUM(errno));
    return uplink->service || uplink->tunnel_to;
}

static void on_ended(void *context, const char *cause) {
    struct uplink *uplink = context;
    fatal_if(cause && !uplink->tunnel_to, "%s", cause);
    uplink_stop(uplink);
    if (uplink->crashed)
        uplink->crashed();
}

static const struct route uplink_routes[] = { { UPLINK_WANTS_KEY, ANY_STATE, on_wants_key },
    { UPLINK_WANTS_SERVICE, ANY_STATE, on_wants_service }, { 0 } };
static const struct peer peer = { "kigi-uplink", uplink_routes, on_ended };

int uplink_start(struct uplink *uplink, struct strv *options, const struct strv *routes,
    const struct strv *headers, int proxy) {
    AUTO_CLOSE int theirs = -1;
    int client = child_socketpair(&theirs);
    uplink_stop(uplink);
    xreplace(&uplink->service, pairs_get(options, "socket"));
    xreplace(&uplink->tunnel_to, pairs_get(options, "tunnels"));
    PAIRS_ADD(options, "home", launch.home, "kigi_home", launch.kigi_home);
    uplink->child = child_start(&peer, uplink);
    chan_send(uplink->child.chan, SUP_ENDPOINT, LIST(routes), LIST(headers),
        LIST(strv_append(options, environment_proxy_options())), FD(theirs), FD(proxy));
    return client;
}

void uplink_stop(struct uplink *uplink) {
    struct auth *auth = uplink->auth;
    uplink->auth = NULL;
    auth_free(auth);
    child_stop(&uplink->child, false);
    xreplace(&uplink->service, NULL);
    xreplace(&uplink->tunnel_to, NULL);
}
