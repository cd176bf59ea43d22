/* kigi-mcp: the client of one MCP server. It has no files, no network and no credential. */
#include <signal.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "worker/mcp/call.h"
#include "worker/mcp/client.h"
#include "worker/mcp/elicit.h"
#include "worker/mcp/http.h"
#include "worker/mcp/lane.h"
#include "worker/mcp/resolve.h"
#include "worker/mcp/session.h"
#include "worker/mcp/stdio.h"

enum { AWAITING_ORDER = CHAN_FIRST_STATE, SERVING = 2 };

static bool on_setup(void *context, struct msg *msg) {
    const struct strv *settings = msg_list(msg);
    PAIRS_EACH (name, value, settings)
        pairs_add(
            &client.settings, name + (has_prefix(name, "client.") ? strlen("client.") : 0), value);
    client.attended = msg_num(msg) != 0;
    chan_set_state(client.supervisor, SERVING);
    session_start();
    return true;
}

static void on_ended(void *context, const char *cause) {
    _exit(cause != NULL);
}

static const struct route routes[] = {
    { SUP_MCP_RESOLVE, AWAITING_ORDER, resolve_on_order },
    { SUP_MCP_SETUP, AWAITING_ORDER, on_setup },
    { SUP_SPAWN, SERVING, call_on_spawn },
    { SUP_SPILLED, SERVING, call_on_spilled },
    { SUP_SERVER_ENDED, SERVING, stdio_on_ended },
    { SUP_UPLINK, SERVING, lane_on_uplink },
    { SUP_SIGNED_IN, SERVING, session_on_signed_in },
    { SUP_MCP_ANSWER, SERVING, elicit_on_answer },
    { SUP_MCP_LEAVE, SERVING, http_on_leave },
    { 0 },
};
static const struct peer peer = { "the supervisor", routes, on_ended };

int main(void) {
    role_start("kigi-mcp", SIGKILL);
    if ((client.loop = event_base_new()) == NULL)
        fatal("cannot start an event loop");
    confine(&(struct confinement){ 0 });
    client.supervisor = chan_new(ROLE_FD, &peer, NULL, client.loop);
    return event_base_dispatch(client.loop) < 0;
}
