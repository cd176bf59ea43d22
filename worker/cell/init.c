/*
 * Init confines itself once, so a job costs one fork. It and its jobs are non-dumpable, which is
 * what keeps commands, in the same Landlock domain, away from their sockets.
 */
#include "worker/cell/init.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/landlock.h"
#include "lib/log.h"
#include "lib/role.h"
#include "policy/glob.h"
#include "worker/cell/explain.h"
#include "worker/cell/net/net.h"
#include "worker/cell/plan.h"
#include "worker/cell/restrict.h"
#include "worker/cell/run.h"
#include "worker/cell/spread.h"
#include "worker/cell/sweep.h"
#include "worker/cell/tier/broker.h"
#include "worker/cell/tier/fence.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/view.h"
#include "worker/cell/work/gitconfig.h"
#include "worker/cell/work/limit.h"
#include "worker/cell/work/offer.h"
#include "worker/tools/job.h"

enum { ENTERING = CHAN_FIRST_STATE, SERVING };

static struct chan *keeper;
/* The next job's process, forked ahead of its call. It exists only while no other child does. */
static struct chan *spare;
static bool wants_spare, last_job;
static int child_signals = -1;
static int64_t spawned;
static const char *outputs;
static int64_t patrol_at; /* or 0 while nothing runs */

/* In a job: its own line to the keeper, and where the awaited answer goes. */
static struct chan *line;
static struct strv *answer;
static struct job_context job;
static bool alone; /* it is the last job, and has left no process */

static bool on_answer(void *context, struct msg *msg) {
    strv_add_all(answer, strv_items(msg_list(msg)));
    answer = NULL;
    return true;
}

static bool await_answer(struct strv *reply) {
    answer = reply;
    while (answer && chan_wait(line, -1))
        continue;
    bool answered = answer == NULL;
    answer = NULL;
    return answered;
}

void init_begin_job(void) {
    static struct strv environment;
    spread_end();
    /* The keeper tells the supervisor why. */
    if (!await_answer(&environment))
        _exit(1);
    job.environment = strv_items(&environment);
    if (chdir(job.workspace) < 0)
        fatal("cannot work in %s: %m", job.workspace);
}

static void check_git(struct strv *notices) {
    if (!plan.sandbox.enabled || plan.sandbox.inspect_only)
        return;
    /* In the cell's namespace, this finds any process but init and the caller. */
    alone = last_job && !tier_is_landlock() && kill(-1, 0) < 0 && errno == ESRCH;
    chan_send(line, JOB_CHECK_GIT, NUM(alone));
    await_answer(notices);
}

void init_end_job(void) {
    if (alone)
        pause();
    _exit(0);
}

static void changed_autorun(struct strv *paths) {
    chan_send(line, JOB_ASK_CHANGES);
    await_answer(paths);
}

static _Noreturn void start_job(struct msg *msg) {
    static const struct route routes[] = { { KEEPER_ANSWER, ANY_STATE, on_answer }, { 0 } };
    static const struct peer peer = { "the cell's keeper", routes };
    const char *name = msg_text(msg);
    last_job = streq(name, "run");
    job = (struct job_context){
        .enabled = plan.sandbox.enabled,
        .workspace = plan.sandbox.workspace,
        .home = plan.sandbox.home,
        .kigi_home = plan.sandbox.kigi_home,
        .output_directory = outputs,
        .is_denied = explain_is_denied,
        .glob_covers = glob_covers,
        .blocks = explain_blocks,
        .check_git = check_git,
        .changed_autorun = changed_autorun,
        .confine_command = restrict_command,
        .command_prefix = offer_envrc_prefix,
    };
    int socket = msg_fd(msg);
    line = chan_new(msg_fd(msg), &peer, NULL, NULL);

    sigset_t none;
    sigemptyset(&none);
    if (dup3(socket, ROLE_FD, O_CLOEXEC) < 0)
        _exit(1);
    close(socket);
    close(child_signals);
    if (setsid() < 0 || sigprocmask(SIG_SETMASK, &none, NULL) < 0)
        fatal("cannot give a job its session: %m");
    /* The broker has to see a job's calls too. fence_command() keeps commands away instead. */
    if (tier_is_landlock())
        prctl(PR_SET_DUMPABLE, 1);
    if (last_job)
        run_command(ROLE_FD, &job);
    init_begin_job();
    /* An earlier command may have emptied the temporary directory. */
    if (plan.sandbox.enabled)
        mkdir(outputs, 0700);
    if (streq(name, "explain"))
        explain_run(ROLE_FD);
    if (streq(name, "offers"))
        offer_run(ROLE_FD, &job);
    job_run(name, ROLE_FD, &job);
}

static bool on_spare_spawn(void *context, struct msg *msg) {
    start_job(msg);
}

static void make_spare(void) {
    static const struct route routes[] = { { KEEPER_SPAWN, ANY_STATE, on_spare_spawn }, { 0 } };
    static const struct peer peer = { "the cell's init", routes };
    int pair[2];
    wants_spare = false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        if (dup3(pair[1], ROLE_FD, O_CLOEXEC) < 0 || close(pair[0]) < 0 || close(pair[1]) < 0)
            _exit(1);
        for (struct chan *init = chan_new(ROLE_FD, &peer, NULL, NULL); chan_wait(init, -1);)
            continue;
        _exit(0);
    }
    close(pair[1]);
    if (pid > 0)
        spare = chan_new(pair[0], &peer, NULL, NULL);
    else
        close(pair[0]);
}

static void drop_spare(void) {
    chan_free(spare);
    spare = NULL;
}

static bool on_spawn(void *context, struct msg *msg) {
    const struct field *field = msg->field;
    spawned++;
    wants_spare = false;
    last_job = streq(field[0].bytes.data, "run");
    if (patrol_at == 0 && plan.sandbox.enabled)
        patrol_at = monotonic_ms() + LIMIT_PATROL_MS;
    if (spare) {
        chan_send(spare, KEEPER_SPAWN, field[0], field[1], field[2]);
        drop_spare();
        return true;
    }
    pid_t pid = fork();
    if (pid == 0)
        start_job(msg);
    if (pid < 0) {
        log_debug("cannot start a job: %m");
        raise(SIGCHLD);
    }
    return true;
}

static bool on_enter(void *context, struct msg *msg) {
    AUTO_CLOSE int root = msg_fd(msg);
    view_enter(root);
    restrict_files(msg_fd(msg));
    chan_set_state(keeper, SERVING);
    AUTO_CLOSE int renames = gitconfig_trap();
    chan_send(keeper, INIT_CONFINED, FD(renames));
    wants_spare = true;
    return true;
}

static bool on_stop(void *context, struct msg *msg) {
    AUTO_STRV struct strv commands = { 0 };
    drop_spare();
    sweep_descendants(&commands);
    chan_send(keeper, CELL_STOPPED, LIST(&commands));
    _exit(0);
}

static void on_keeper_gone(void *context, const char *cause) {
    on_stop(NULL, NULL);
}

/* The slow parts of the set-up, done while the keeper builds the view. */
static void make_namespaces(bool listens) {
    AUTO_CLOSE int proc = view_new_proc();
    chan_send(keeper, INIT_PROC, FD(proc));
    if (unshare(CLONE_NEWNET | CLONE_NEWIPC) < 0)
        tier_refuse("a network namespace");
    AUTO_CLOSE int any = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
    if (!plan.sandbox.inspect_only && ioctl(any, SIOCSIFFLAGS, &loopback) < 0)
        tier_refuse("a loopback interface");
    AUTO_CLOSE int network = openat(proc, "self/ns/net", O_RDONLY | O_CLOEXEC);
    chan_send(keeper, INIT_NETWORK, FD(network));
    if (listens)
        net_open_ahead(keeper);
    restrict_calls();
    restrict_inheritance();
}

static void confine_in_place(void) {
    fence_reads();
    restrict_files(restrict_changes(LANDLOCK_UNIX_CONNECT, true));
    restrict_calls();
    AUTO_CLOSE int requests = broker_filter();
    chan_set_state(keeper, SERVING);
    chan_send(keeper, INIT_CONFINED, FD(requests));
}

static void reap_children(void) {
    struct signalfd_siginfo info;
    pid_t pid = read(child_signals, &info, sizeof(info)) > 0;
    while (pid > 0)
        pid = waitpid(-1, NULL, WNOHANG | __WALL);
    if (pid < 0) {
        patrol_at = 0;
        drop_spare();
        wants_spare = !last_job;
        chan_send(keeper, INIT_IDLE, NUM(spawned));
    }
}

static void tell_keeper(const char *notice) {
    chan_send(keeper, CELL_NOTICE, TEXT(notice));
}

/* Returns how long to wait until the next one is due. */
static int patrol(void) {
    int64_t left = patrol_at - monotonic_ms();
    if (patrol_at == 0 || left > 0)
        return patrol_at == 0 ? -1 : (int)left;
    int rest_ms = limit_patrol(tell_keeper);
    patrol_at = monotonic_ms() + rest_ms;
    return rest_ms;
}

void init_run(int socket, const char *output_directory, bool listens) {
    static const struct route routes[] = {
        { KEEPER_ENTER, ENTERING, on_enter },
        { KEEPER_SPAWN, SERVING, on_spawn },
        { SUP_STOP, ANY_STATE, on_stop },
        { 0 },
    };
    static const struct peer peer = { "the cell's keeper", routes, on_keeper_gone };
    if (dup3(socket, ROLE_FD, O_CLOEXEC) < 0 || close_range(ROLE_LOG_FD + 1, ~0U, 0) < 0)
        _exit(1);
    keeper = chan_new(ROLE_FD, &peer, NULL, NULL);
    outputs = output_directory;
    trail_remember(false);

    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    if (sigprocmask(SIG_BLOCK, &child, NULL) < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 ||
        (child_signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        fatal("cannot watch the cell's processes: %m");
    if (tier_is_landlock())
        confine_in_place();
    else if (plan.sandbox.enabled)
        make_namespaces(listens);
    else
        chan_set_state(keeper, SERVING);

    for (;;) {
        struct pollfd ready[] = { { ROLE_FD, POLLIN }, { child_signals, POLLIN } };
        if (poll(ready, NITEMS(ready), wants_spare ? 0 : patrol()) == 0 && wants_spare)
            make_spare();
        if (ready[1].revents)
            reap_children();
        if (ready[0].revents)
            chan_wait(keeper, 0);
        /* No sooner, or the first job's process would be born on the keeper's processor. */
        if (spawned > 0)
            spread_end();
    }
}
