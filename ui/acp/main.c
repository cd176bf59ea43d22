/*
 * kigi-acp: the front end of `kigi agent`. It speaks the Agent Client Protocol to clients, and the
 * frames of any front end to one supervisor for each session.
 */
#include <bsd/sys/queue.h>
#include <event2/event.h>
#include <signal.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"
#include "ui/acp/server.h"
#include "ui/acp/transport.h"

#define SUPERVISOR_LIMIT 64

enum { AWAITING_SETUP = CHAN_FIRST_STATE, SERVING = 2 };

struct opening {
    STAILQ_ENTRY(opening) link;
    server_opened *opened;
    void *context;
};

struct server server;
static struct chan *gateway;
static STAILQ_HEAD(, opening) openings = STAILQ_HEAD_INITIALIZER(openings);
static int supervisors;

void server_open(
    const struct strv *flags, const char *const *operands, server_opened *opened, void *context) {
    struct opening *opening = xcalloc(1, sizeof(*opening));
    *opening = (struct opening){ .opened = opened, .context = context };
    STAILQ_INSERT_TAIL(&openings, opening, link);
    supervisors++;
    chan_send(gateway, ACP_OPEN, LIST(flags), LIST_OF(operands));
}

void server_release(void) {
    supervisors--;
}

bool server_is_full(void) {
    return supervisors >= SUPERVISOR_LIMIT;
}

bool server_ignore(void *context, struct msg *msg) {
    return true;
}

static bool on_opened(void *context, struct msg *msg) {
    AUTO_FREE struct opening *opening = STAILQ_FIRST(&openings);
    const char *refused = msg_text(msg);
    if (opening == NULL)
        return false;
    STAILQ_REMOVE_HEAD(&openings, link);
    opening->opened(opening->context, msg_fd(msg), refused);
    return true;
}

static void check_flags(void) {
    for (const char *const *flag = WORDS("single", "prompt-file", "prompt-json", "continue",
             "resume", "session-id", "fork-session", "leader", "worktree");
         *flag; flag++)
        if (pairs_get(&server.flags, *flag))
            fatal("--%s is not for `kigi agent`, whose clients choose sessions and prompts", *flag);
    if (!server.remote && pairs_get(&server.flags, "trust"))
        fatal("--trust is for one project, and an editor opens any: run `kigi trust` there");
}

static bool on_setup(void *context, struct msg *msg) {
    strv_add_all(&server.flags, strv_items(msg_list(msg)));
    int link = msg_fd(msg);
    server.directory = pairs_text(&server.flags, "acp");
    server.remote = link >= 0;
    check_flags();
    /* An editor has run its own command line in a terminal, only to have the person sign in. */
    if (!server.remote && pairs_get(&server.flags, "reauth") && isatty(STDIN_FILENO))
        exit(0);
    chan_set_state(gateway, SERVING);
    transport_start(link);
    return true;
}

static void on_gateway_ended(void *context, const char *cause) {
    exit(1);
}

int main(void) {
    static const struct route routes[] = { { SUP_ACP_SETUP, AWAITING_SETUP, on_setup },
        { SUP_ACP_OPENED, SERVING, on_opened }, { 0 } };
    static const struct peer peer = { "the supervisor", routes, on_gateway_ended };

    role_start("kigi-acp", SIGKILL);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    confine(&(struct confinement){ 0 });

    /* Standard input may be a plain file, which epoll refuses. */
    struct event_config *config = event_config_new();
    event_config_require_features(config, EV_FEATURE_FDS);
    if (!(server.loop = event_base_new_with_config(config)))
        fatal("cannot create the event loop");
    event_config_free(config);
    gateway = chan_new(ROLE_FD, &peer, NULL, server.loop);
    while (!transport_has_ended() || supervisors > 0)
        event_base_loop(server.loop, EVLOOP_ONCE);
    return 0;
}
