/*
 * kigi-keyd: a system service that lends one key to the members of a group. It reads nothing that
 * a user sends: each connection goes to a kigi-uplink of its own, which asks here for the key
 * before every request.
 */
#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/confine.h"
#include "lib/log.h"
#include "netproxy/keyd/client.h"
#include "netproxy/keyd/launcher.h"
#include "netproxy/keyd/settings.h"

/* Where socket activation puts the first socket. */
#define LISTENER 3
#define PAUSE_USECS 100000

#ifdef __SANITIZE_ADDRESS__
/* The leak checker needs ptrace and /proc, which a confined process lacks. */
const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "detect_leaks=0";
}
#endif

static struct event_base *base;
static struct event *arrivals;

static int listener_option(int name) {
    int value = 0;
    getsockopt(LISTENER, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
    return value;
}

static void check_activation(void) {
    AUTO_FREE char *pid = xasprintf("%d", getpid());
    if (!streq(getenv("LISTEN_PID"), pid) || !streq(getenv("LISTEN_FDS"), "1"))
        fatal("kigi-keyd is started by its socket unit: see kigi-keyd(8)");
    if (listener_option(SO_DOMAIN) != AF_UNIX || listener_option(SO_TYPE) != SOCK_STREAM ||
        !listener_option(SO_ACCEPTCONN) || evutil_make_socket_nonblocking(LISTENER) < 0)
        fatal("the socket unit must have one ListenStream with a path, and Accept=no");
}

static void on_pause_over(evutil_socket_t fd, short what, void *context) {
    event_add(arrivals, NULL);
}

static void on_arrival(evutil_socket_t fd, short what, void *context) {
    int socket = accept4(LISTENER, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0) {
        client_admit(base, socket);
    } else if (errno == EMFILE || errno == ENFILE) {
        event_del(arrivals);
        event_base_once(
            base, -1, EV_TIMEOUT, on_pause_over, NULL, &(struct timeval){ .tv_usec = PAUSE_USECS });
    }
}

static void on_launcher_ended(evutil_socket_t fd, short what, void *context) {
    fatal("the process that starts uplinks has ended");
}

int main(void) {
    if (prctl(PR_SET_DUMPABLE, 0) < 0)
        fatal("prctl: %m");
    signal(SIGPIPE, SIG_IGN);
    check_activation();
    launcher_start();
    settings_load();
    if (!(base = event_base_new()) ||
        !(arrivals = event_new(base, LISTENER, EV_READ | EV_PERSIST, on_arrival, NULL)) ||
        event_add(arrivals, NULL) < 0 ||
        event_base_once(base, launcher_fd(), EV_READ, on_launcher_ended, NULL, NULL) < 0)
        fatal("cannot create the event loop");
    confine(&(struct confinement){ .accepts = true, .calls = "socketpair" });
    return event_base_dispatch(base);
}
