/*
 * kigi-worker starts as a cell's keeper. The keeper shares the cell's mounts and network but not
 * its process ids, so no tool can see or signal it. It places the guards, and outlives every tool
 * in order to check what they left. Its one child is the cell's init.
 */
#include <event2/event.h>
#include <fcntl.h>
#include <ftw.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/landlock.h"
#include "lib/log.h"
#include "lib/role.h"
#include "worker/cell/account.h"
#include "worker/cell/environment.h"
#include "worker/cell/guard.h"
#include "worker/cell/init.h"
#include "worker/cell/library.h"
#include "worker/cell/net/copy.h"
#include "worker/cell/net/door.h"
#include "worker/cell/net/net.h"
#include "worker/cell/plan.h"
#include "worker/cell/restrict.h"
#include "worker/cell/schedule.h"
#include "worker/cell/sockets.h"
#include "worker/cell/spread.h"
#include "worker/cell/sweep.h"
#include "worker/cell/tier/broker.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/work/cache.h"
#include "worker/cell/work/gitconfig.h"
#include "worker/cell/work/limit.h"
#include "worker/cell/work/stir.h"
#include "worker/tools/project.h"

#define OPEN_DIRECTORIES 16
#define LINGER_MS 20
/* Enough for a start, which would otherwise grow and trim the heap many times. */
#define HEAP_STEP (1 << 20)

enum { STARTING = CHAN_FIRST_STATE, NETWORKING = 2, CONFINING = 4, SERVING = 8, ENDED = 16 };

static struct event_base *base;
static struct chan *supervisor, *init;
static pid_t init_pid;
static struct view view = { -1, -1, -1, -1 };
static int rules = -1; /* Landlock's for init, until the view is complete */
static char *outputs;
static bool command_expected;
static struct strv aides;   /* for that command */
static struct strv stopped; /* the commands that were still running at the end */

/* With the sandbox off, the loopback is the host's. */
static bool has_network(void) {
    return plan.sandbox.enabled && !plan.sandbox.inspect_only;
}

static bool on_proc(void *context, struct msg *msg) {
    AUTO_CLOSE int proc = msg_fd(msg);
    view_attach_proc(&view, proc, rules);
    chan_set_state(init, NETWORKING);
    chan_send(init, KEEPER_ENTER, FD(view.root), FD(rules));
    cleanup_fd(&rules);
    cache_find_underlays();
    view_enter(view.root);
    trail_remember(true);
    guard_start(&view);
    account_publish();
    return true;
}

static bool on_network(void *context, struct msg *msg) {
    AUTO_CLOSE int network = msg_fd(msg);
    if (setns(network, CLONE_NEWNET) < 0)
        tier_refuse("setns");
    chan_set_state(init, CONFINING);
    return true;
}

static bool on_confined(void *context, struct msg *msg) {
    if (tier_is_landlock())
        broker_start(base, msg_fd(msg));
    else
        gitconfig_serve(base, msg_fd(msg));
    chan_set_state(init, SERVING);
    return true;
}

static bool on_refused(void *context, struct msg *msg) {
    chan_send(supervisor, CELL_REFUSED, TEXT(msg_text(msg)));
    chan_flush(supervisor);
    _exit(1);
}

static bool on_idle(void *context, struct msg *msg) {
    schedule_idle(msg_num(msg));
    return true;
}

static bool on_notice(void *context, struct msg *msg) {
    schedule_notice(msg_text(msg));
    return true;
}

static bool on_stopped(void *context, struct msg *msg) {
    strv_add_all(&stopped, strv_items(msg_list(msg)));
    chan_set_state(init, ENDED);
    return true;
}

static void on_init_gone(void *context, const char *cause) {
    if (chan_state(init) < SERVING)
        fatal("%s", cause ? cause : "the sandbox's first process ended while it was set up");
    event_base_loopbreak(base);
}

static void start_init(pid_t (*split)(void)) {
    static const struct route routes[] = {
        { INIT_PROC, STARTING, on_proc },
        { INIT_NETWORK, NETWORKING, on_network },
        { INIT_LISTENERS, CONFINING, net_on_listeners },
        { INIT_CONFINED, CONFINING, on_confined },
        { CELL_REFUSED, STARTING | NETWORKING | CONFINING, on_refused },
        { CELL_NOTICE, SERVING, on_notice },
        { INIT_IDLE, SERVING, on_idle },
        { CELL_STOPPED, SERVING, on_stopped },
        { 0 },
    };
    static const struct peer peer = { "the cell's init", routes, on_init_gone };
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0 || (init_pid = split()) < 0)
        fatal("cannot start the sandbox's first process: %m");
    if (init_pid == 0)
        init_run(pair[1], outputs, command_expected && has_network());
    close(pair[1]);
    init = chan_new(pair[0], &peer, NULL, base);
}

static void start_confined(int temp) {
    plan_begin();
    /* Now, while another processor has nothing to do. */
    if (command_expected && has_network())
        net_read_settings(&view);
    plan_make();
    cache_claim();
    outputs = path_join(plan.temp, "kigi-output");
    sockets_start();
    stir_start();
    account_look_up();
    view_unshare();
    start_init(spread_fork);
    int mounts = open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
    if (mounts < 0)
        fatal("cannot watch the sandbox's mounts: %m");
    rules = restrict_new_rules();
    view = view_build(temp, rules);
    schedule_start(base, supervisor, init, mounts);
    while (chan_state(init) == STARTING)
        chan_wait(init, -1);
}

static void start_without_namespaces(int temp) {
    plan_begin();
    plan_make();
    cache_claim();
    view = tier_start(temp);
    outputs = path_join(plan.temp, "kigi-output");
    guard_start(&view);
    start_init(fork);
    chan_set_state(init, CONFINING);
}

static void start_unconfined(void) {
    const char *chosen = pairs_text(&plan.environment, "TMPDIR");
    AUTO_TRAIL struct trail temp = trail_follow("/", chosen);
    bool usable = chosen[0] == '/' && access(temp.path, W_OK) == 0;
    outputs = path_join(usable ? temp.path : "/tmp", "kigi-XXXXXX");
    if (mkdtemp(outputs) == NULL)
        fatal("cannot create %s: %m; set TMPDIR to a directory that you can write", outputs);
    /* Out here a command can kill init, and its orphans then come to the keeper. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    start_init(fork);
    chan_set_state(init, SERVING);
}

static bool on_descend(void *context, struct msg *msg) {
    tier_descend(msg_text(msg));
    return true;
}

static bool on_expect_command(void *context, struct msg *msg) {
    strv_add_all(&aides, strv_items(msg_list(msg)));
    command_expected = true;
    return true;
}

static void report_ready(bool full, const char *root) {
    AUTO_STRV struct strv enforced = { 0 };
    AUTO_FREE char *limits = tier_is_landlock() ? tier_describe() : NULL;
    pairs_add(&enforced, "tier", limits ? "landlock" : full ? "full" : "none");
    pairs_add(&enforced, "limits", limits);
    pairs_add(&enforced, "plain_root", root);
    pairs_add(&enforced, "plugins", library_may_have_plugins() ? "true" : NULL);
    pairs_add_num(&enforced, "landlock_abi", landlock_abi());
    chan_set_state(supervisor, SERVING);
    /* One command needs no later cell, and whoever closes that handle last waits for the kernel. */
    if (command_expected) {
        spread_send(supervisor, CELL_READY, (struct field[]){ LIST(&enforced), FD(-1), { 0 } });
    } else {
        chan_send(supervisor, CELL_READY, LIST(&enforced), FD(view.temp));
        cleanup_fd(&view.temp);
    }
    STRV_EACH (warning, &plan.warnings)
        chan_send(supervisor, CELL_NOTICE, TEXT(warning));
}

static void prepare_network(const struct strv *described) {
    if (has_network())
        net_prepare(&view, described, supervisor);
}

static void prepare_command_network(void) {
    prepare_network(&aides);
}

static bool on_cell(void *context, struct msg *msg) {
    const struct sandbox *sandbox = &plan.sandbox;
    if (!sandbox_from_pairs(&plan.sandbox, msg_list(msg)) || !sandbox->workspace ||
        !sandbox->home || !sandbox->kigi_home)
        return false;
    const struct strv *variables = msg_list(msg);
    STRV_EACH (entry, variables) {
        AUTO_FREE char *name = xstrndup(entry, strcspn(entry, "="));
        pairs_add(&plan.environment, name, strchr(entry, '=') ? entry + strlen(name) + 1 : NULL);
    }
    AUTO_CLOSE int temp = msg_fd(msg);
    bool full = sandbox->enabled && !tier_is_landlock();
    if (full)
        start_confined(temp);
    else if (tier_is_landlock())
        start_without_namespaces(temp);
    else
        start_unconfined();
    /* While init confines itself. */
    AUTO_FREE char *root = full ? project_plain_root(sandbox->workspace) : NULL;
    while (chan_state(init) != SERVING)
        chan_wait(init, -1);
    if (!full)
        schedule_start(base, supervisor, init, -1);
    report_ready(full, root);
    /* While the supervisor decides. */
    if (command_expected && full)
        schedule_walk_ahead();
    if (command_expected)
        schedule_defer(prepare_command_network);
    trail_remember(false);
    return true;
}

static bool on_prepare_network(void *context, struct msg *msg) {
    prepare_network(msg_list(msg));
    return true;
}

static bool on_listen(void *context, struct msg *msg) {
    net_listen(msg_list(msg));
    return true;
}

static bool on_proxy_ended(void *context, struct msg *msg) {
    door_take_back();
    return true;
}

static bool on_visitor(void *context, struct msg *msg) {
    int port = (int)msg_num(msg);
    AUTO_CLOSE int client = msg_fd(msg), owners = msg_fd(msg);
    bool welcome = has_network() && net_visitor_is(client, owners, geteuid());
    AUTO_CLOSE int server = welcome ? net_visit(port) : -1;
    if (server >= 0)
        chan_send(supervisor, CELL_VISITOR, FD(client), FD(server));
    else
        log_debug("a visitor of port %d %s", port, welcome ? "found no server" : "is not yours");
    return true;
}

static bool on_scan(void *context, struct msg *msg) {
    schedule_scan();
    return true;
}

static bool on_spawn(void *context, struct msg *msg) {
    const char *name = msg_text(msg);
    int socket = msg_fd(msg);
    if (socket >= 0)
        schedule_job(name, socket);
    return socket >= 0;
}

static bool on_verdict(void *context, struct msg *msg) {
    schedule_verdict(msg_num(msg) != 0);
    return true;
}

static bool on_stop(void *context, struct msg *msg) {
    chan_set_state(supervisor, ENDED);
    return event_base_loopbreak(base) == 0;
}

static void on_supervisor_gone(void *context, const char *cause) {
    event_base_loopbreak(base);
}

static void on_signal(evutil_socket_t number, short what, void *context) {
    event_base_loopbreak(base);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
    if (remove(path) < 0)
        log_debug("cannot remove %s: %m", path);
    return 0;
}

static void stop_init(void) {
    chan_send(init, SUP_STOP);
    chan_flush(init);
    /* A server may save its state on SIGTERM, with a rename. */
    do
        gitconfig_serve_until(chan_fd(init));
    while (chan_state(init) != ENDED && chan_wait(init, -1) && chan_state(init) != ENDED);
}

/* Taking a cell down is slow. With nothing left in it, that can follow the supervisor's exit. */
static void end_deserted_cell(void) {
    AUTO_CLOSE int parent = (int)syscall(SYS_pidfd_open, getppid(), 0);
    if (chan_state(supervisor) == ENDED)
        poll(&(struct pollfd){ parent, POLLIN }, 1, LINGER_MS);
    kill(init_pid, SIGKILL);
}

static void stop_cell(void) {
    copy_cancel();
    if (!schedule_is_deserted())
        stop_init();
    cache_release();
    if (!plan.sandbox.enabled) {
        sweep_descendants(&stopped);
        nftw(outputs, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    } else if (tier_is_landlock()) {
        sweep_descendants(&stopped);
    } else if (chan_state(init) != ENDED && !schedule_is_deserted()) {
        /* The kernel ends a PID namespace's processes before it reports its first. */
        wait(NULL);
    }
    schedule_finish();
    tier_finish();
    if (chan_state(supervisor) == ENDED)
        chan_send(supervisor, CELL_STOPPED, LIST(&stopped));
    chan_flush(supervisor);
    if (schedule_is_deserted())
        end_deserted_cell();
    wait(NULL);
}

/* The arguments, the home and the kigi home, are only a hint: the policy names them again. */
int main(int argc, char **argv) {
    static const struct route routes[] = {
        { SUP_DESCEND, STARTING, on_descend },
        { SUP_PREPARE_NETWORK, STARTING, on_expect_command },
        { SUP_CELL, STARTING, on_cell },
        { SUP_PREPARE_NETWORK, SERVING, on_prepare_network },
        { SUP_LISTEN, SERVING, on_listen },
        { SUP_PROXY_ENDED, SERVING, on_proxy_ended },
        { SUP_VISITOR, SERVING, on_visitor },
        { SUP_SCAN, SERVING, on_scan },
        { SUP_SPAWN, SERVING, on_spawn },
        { SUP_REVIEWED, SERVING, on_verdict },
        { SUP_STOP, SERVING | ENDED, on_stop },
        { 0 },
    };
    static const struct peer peer = { "the supervisor", routes, on_supervisor_gone };
    mallopt(M_TOP_PAD, HEAP_STEP);
    limit_volunteer();
    role_start("kigi-worker", SIGTERM);
    /* Init keeps the descriptors up to the log's, so nothing else may get that number. */
    if (fcntl(ROLE_LOG_FD, F_GETFD) < 0)
        dup3(STDERR_FILENO, ROLE_LOG_FD, O_CLOEXEC);
    base = event_base_new();
    if (base == NULL)
        fatal("cannot create an event loop");
    supervisor = chan_new(ROLE_FD, &peer, NULL, base);
    door_start(base, supervisor);
    if (argc == 3 && poll(&(struct pollfd){ ROLE_FD, POLLIN }, 1, 0) == 0)
        library_look_ahead(argv[1], argv[2]);
    while (init == NULL)
        if (!chan_wait(supervisor, -1) && init == NULL)
            return 1;

    for (const int *number = (const int[]){ SIGTERM, SIGINT, SIGHUP, 0 }; *number; number++)
        evsignal_add(evsignal_new(base, *number, on_signal, NULL), NULL);
    if (!event_base_got_break(base))
        event_base_dispatch(base);
    stop_cell();
    return 0;
}
