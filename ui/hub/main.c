/*
 * kigi-hub: the one front end of a leader's session. It passes what the session says to any number
 * of clients, none of which can hold it up, and keeps it going while there are none.
 */
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "ui/hub/client.h"
#include "ui/hub/hub.h"
#include "ui/hub/session.h"
#include "ui/hub/summary.h"
#include "ui/hub/turn.h"

#define PARTING_SECS 2

struct hub hub;

static void on_parting_over(evutil_socket_t unused, short what, void *context) {
    _exit(0);
}

void hub_quit(int64_t status) {
    hub.quitting = true;
    chan_send(hub.session, UI_QUIT, NUM(status));
}

void hub_end(int64_t status, const char *error) {
    hub.ended = true;
    /* First, so that a client that comes straight back does not find this hub. */
    summary_withdraw();
    CLIENTS_EACH (client)
        client_dismiss(client, status, error);
    event_base_once(
        hub.loop, -1, EV_TIMEOUT, on_parting_over, NULL, &(struct timeval){ PARTING_SECS, 0 });
    hub_settle();
}

void hub_settle(void) {
    if (!LIST_EMPTY(&clients))
        return;
    if (hub.ended)
        _exit(0);
    if (!turn_is_pending() && (!hub.attended || !summary_has_history()))
        hub_quit(0);
}

static bool on_session(void *context, struct msg *msg) {
    strv_add_all(&hub.flags, strv_items(msg_list(msg)));
    hub.attended = msg_num(msg) != 0;
    hub.session = chan_new(msg_fd(msg), &session_peer, NULL, hub.loop);
    summary_publish();
    return true;
}

static bool on_client(void *context, struct msg *msg) {
    const char *verb = msg_text(msg);
    const struct strv *flags = msg_list(msg);
    client_join(verb, flags, msg_fd(msg));
    return true;
}

int main(void) {
    static const struct route routes[] = { { SUP_HUB, ANY_STATE, on_session },
        { SUP_HUB_CLIENT, ANY_STATE, on_client }, { 0 } };
    static const struct peer leader = { "the leader", routes };
    /* The leader's death ends the session, whose last words are still to be passed on. */
    role_start("kigi-hub", SIGCONT);
    if ((hub.loop = event_base_new()) == NULL)
        fatal("cannot start an event loop");
    confine(&(struct confinement){ 0 });
    hub.leader = chan_new(ROLE_FD, &leader, NULL, hub.loop);
    return event_base_dispatch(hub.loop) < 0;
}
