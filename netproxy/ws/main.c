/*
 * kigi-ws: carries the Agent Client Protocol over WebSocket, as a server or through a relay. It
 * alone meets strangers and holds the secret, and it can reach nothing of kigi but kigi-acp.
 */
#include <event2/event.h>
#include <signal.h>

#include "lib/log.h"
#include "lib/role.h"
#include "netproxy/ws/link.h"
#include "netproxy/ws/relay.h"
#include "netproxy/ws/serve.h"

enum { AWAITING_SETUP = CHAN_FIRST_STATE, SERVING = 2 };

static struct chan *supervisor;

static bool on_setup(void *settings, struct msg *msg) {
    strv_add_all(settings, strv_items(msg_list(msg)));
    link_setup(msg_fd(msg));
    chan_set_state(supervisor, SERVING);
    if (streq(pairs_get(settings, "mode"), "serve"))
        serve_start(settings);
    else
        relay_start(settings);
    return true;
}

static void on_ended(void *context, const char *cause) {
    exit(1);
}

int main(void) {
    static const struct route routes[] = { { SUP_ACP_SETUP, AWAITING_SETUP, on_setup }, { 0 } };
    static const struct peer peer = { "the supervisor", routes, on_ended };
    static struct strv settings;
    role_start("kigi-ws", SIGKILL);
    if (!(link_loop = event_base_new()))
        fatal("cannot create the event loop");
    supervisor = chan_new(ROLE_FD, &peer, &settings, link_loop);
    return event_base_dispatch(link_loop);
}
