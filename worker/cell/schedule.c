/*
 * A file does not say who wrote it. So the keeper tracks whether any process that could write has
 * been alive since it last looked: if so, what it finds is suspect; if not, it is the person's.
 * A server counts as alive only around the calls that work/stir.h reports.
 */
#include "worker/cell/schedule.h"

#include <bsd/sys/queue.h>
#include <event2/event.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "worker/cell/autorun.h"
#include "worker/cell/environment.h"
#include "worker/cell/git.h"
#include "worker/cell/guard.h"
#include "worker/cell/index.h"
#include "worker/cell/plan.h"
#include "worker/cell/sockets.h"
#include "worker/cell/work/cache.h"
#include "worker/cell/work/gitconfig.h"
#include "worker/cell/work/stage.h"
#include "worker/cell/work/stir.h"

#define FOREVER (-1)
/* How often the guards are checked while something runs. */
#define PATROL_MS 500
/*
 * A walk that nobody waits for starts this long after a call, and rests in proportion to its cost.
 */
#define SETTLE_MS 50
#define REST_FACTOR 20

/* Any other job may write, and waits for the walk. One that does not wait goes by names. */
static const struct habit {
    const char *name;
    int64_t patience_ms;
    bool writes;
} habits[] = {
    { "project", 0 },
    { "rules", 0 },
    { "skills", 0 },
    { "library", 0 },
    { "plugins", 0 },
    { "plugin_needs", 0 },
    { "scripts", 0 },
    { "difference", 0 },
    { "offers", 0 },
    { "spill", 0 },
    { "read_file", 20 },
    { "list_dir", 20 },
    { "grep", FOREVER },
    { "explain", FOREVER },
    { "changes", FOREVER },
    { "checkpoint", FOREVER },
    { "diff", FOREVER },
    { NULL, FOREVER, true },
};

struct job {
    TAILQ_ENTRY(job) link;
    char *name;
    const struct habit *habit;
    int socket;
    int64_t asked_at, number;
    struct chan *line;
    bool writing; /* and has not yet had its check */
};

static TAILQ_HEAD(, job) waiting = TAILQ_HEAD_INITIALIZER(waiting);
static struct event_base *events;
static struct chan *to_supervisor, *to_init;
static struct event *walk_timer, *patrol_timer;
static void (*before_first_job)(void);
static int64_t spawned, writers;
static struct strv untold;       /* notices for the next job that ends */
static bool busy;                /* a process that can write may be alive */
static bool unchecked, unwalked; /* one was, since the last check and the last walk */
static bool deserted;            /* the last job has ended, and left no process */
static struct {
    bool ever, running, awaited, undisturbed;
    int64_t began_at, rest_until;
} walk;

static void set_timer(struct event *timer, int64_t ms) {
    evtimer_add(timer, (&(struct timeval){ ms / 1000, ms % 1000 * 1000 }));
}

/* A running command may be halfway through building a repository of its own. */
static void check(bool vet, struct strv *notices) {
    /* After the last job's own check, only the walk can have found anything. */
    if (unchecked || !deserted) {
        index_hold(unchecked, notices);
        index_glance(unwalked);
    }
    if (vet)
        git_vet(notices);
    /* A server may have kept open a file of a repository that it made. */
    unchecked = busy || (gitconfig_reports_stirs() && (unwalked || git_has_tools_own()));
}

static void check_and_tell(void) {
    static char *last;
    AUTO_STRV struct strv notices = { 0 };
    check(writers == 0, &notices);
    STRV_EACH (notice, &notices) {
        if (!streq(notice, last))
            chan_send(to_supervisor, CELL_NOTICE, TEXT(notice));
        xreplace(&last, notice);
    }
}

static void begin_walk(bool awaited, bool new_turn) {
    index_begin_walk(new_turn || !walk.ever);
    sockets_mask();
    walk.ever = walk.running = true;
    walk.awaited |= awaited;
    walk.undisturbed = !busy;
    walk.began_at = monotonic_ms();
    set_timer(walk_timer, 0);
}

static void end_walk(void) {
    int64_t now = monotonic_ms();
    walk.running = walk.awaited = false;
    walk.rest_until = now + (now - walk.began_at) * REST_FACTOR;
    if (unwalked && writers == 0)
        check_and_tell();
    unwalked &= !walk.undisturbed;
}

/* Finds what a call left deeper in the tree, such as a new repository, in nobody's time. */
static void walk_soon(void) {
    if (unwalked && !walk.running)
        set_timer(walk_timer, MAX(SETTLE_MS, walk.rest_until - monotonic_ms()));
}

static void stop_writing(struct job *job) {
    writers -= job->writing;
    job->writing = false;
    walk_soon();
}

static void walk_to_the_end(void) {
    begin_walk(false, false);
    while (index_continue_walk(true))
        continue;
    end_walk();
}

static bool on_check_git(void *context, struct msg *msg) {
    struct job *job = context;
    AUTO_STRV struct strv notices = { 0 };
    deserted = msg_num(msg) && job->number == spawned;
    busy &= !deserted;
    if (plan.sandbox.enabled)
        check(true, &notices);
    stage_review(to_supervisor, &notices);
    strv_add_all(&notices, strv_items(&untold));
    strv_free(&untold);
    chan_send(job->line, KEEPER_ANSWER, LIST(&notices));
    stop_writing(job);
    /* The last walk need not wait for the word to stop. */
    if (deserted)
        walk_to_the_end();
    return true;
}

static bool on_ask_changes(void *context, struct msg *msg) {
    const struct job *job = context;
    AUTO_STRV struct strv notices = { 0 };
    autorun_take_changes(&notices);
    chan_send(job->line, KEEPER_ANSWER, LIST(&notices));
    return true;
}

static void free_job(struct job *job) {
    chan_free(job->line);
    cleanup_fd(&job->socket);
    free(job->name);
    free(job);
}

static void on_job_gone(void *context, const char *cause) {
    struct job *job = context;
    bool killed = job->writing;
    stop_writing(job);
    free_job(job);
    if (killed)
        check_and_tell();
}

static void refuse_job(struct job *job, const char *cause) {
    AUTO_BUF struct buf frame = { 0 };
    frame_encode(&frame, NULL, CHILD_FAILED, (struct field[]){ TEXT(cause), { 0 } });
    file_write_fd(job->socket, frame.data, frame.len);
    free_job(job);
}

static void prepare_for(const struct job *job) {
    if (before_first_job)
        before_first_job();
    before_first_job = NULL;
    if (plan.sandbox.enabled && job->habit->patience_ms != 0)
        check_and_tell();
    if (job->habit->patience_ms != 0)
        cache_underlay();
    if (job->habit->writes)
        stage_prepare();
}

static void launch(struct job *job) {
    static const struct route routes[] = {
        { JOB_CHECK_GIT, ANY_STATE, on_check_git },
        { JOB_ASK_CHANGES, ANY_STATE, on_ask_changes },
        { 0 },
    };
    static const struct peer peer = { "a job", routes, on_job_gone };
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) < 0) {
        refuse_job(job, "too many jobs are running");
        return;
    }
    /* Its process gets ready while the cell does. */
    chan_send(to_init, KEEPER_SPAWN, TEXT(job->name), FD(job->socket), FD(line[1]));
    close(line[1]);
    job->line = chan_new(line[0], &peer, job, events);
    job->number = ++spawned;
    prepare_for(job);
    AUTO_FREE char *fault = guard_take_fault();
    if (fault) {
        refuse_job(job, fault);
        return;
    }
    AUTO_STRV struct strv environment = { 0 };
    environment_build(&environment);
    chan_send(job->line, KEEPER_ANSWER, LIST(&environment));
    close(job->socket);
    job->socket = -1;
    deserted = false;
    if (plan.sandbox.enabled && !plan.sandbox.inspect_only && job->habit->writes) {
        job->writing = busy = unchecked = unwalked = true;
        walk.undisturbed = false;
        writers++;
    }
    if (plan.sandbox.enabled && !evtimer_pending(patrol_timer, NULL))
        set_timer(patrol_timer, PATROL_MS);
}

static void launch_ready_jobs(void) {
    struct job *job = NULL, *next = NULL;
    TAILQ_FOREACH_SAFE (job, &waiting, link, next) {
        int64_t patience = job->habit->patience_ms;
        if (walk.awaited && (patience == FOREVER || monotonic_ms() - job->asked_at < patience))
            continue;
        TAILQ_REMOVE(&waiting, job, link);
        launch(job);
    }
}

static void on_walk_timer(evutil_socket_t fd, short what, void *context) {
    if (!walk.running)
        begin_walk(false, false);
    if (index_continue_walk(unwalked)) {
        set_timer(walk_timer, 0);
    } else {
        evtimer_del(walk_timer);
        end_walk();
        if (!busy)
            walk_soon();
    }
    launch_ready_jobs();
}

static void on_patrol(evutil_socket_t fd, short what, void *context) {
    /* With nothing running, the next job's own check comes in time. */
    if (!(what & EV_TIMEOUT) && !evtimer_pending(patrol_timer, NULL))
        return;
    if (what & EV_TIMEOUT)
        sockets_mask();
    if ((what & EV_TIMEOUT) && gitconfig_reports_stirs() && !(busy = stir_take() || writers > 0))
        walk_soon();
    check_and_tell();
    set_timer(
        patrol_timer, gitconfig_reports_stirs() && !unchecked ? STIR_QUIET_PATROL_MS : PATROL_MS);
}

void schedule_stir(pid_t thread) {
    stir_note(thread);
    if (busy)
        return;
    /* The call waits for this look, so what it finds is not the call's work. */
    if (!unwalked && (walk.running || monotonic_ms() >= walk.rest_until))
        do
            on_walk_timer(-1, 0, NULL);
        while (walk.running);
    check_and_tell();
    busy = unchecked = unwalked = true;
    walk.undisturbed = false;
    set_timer(patrol_timer, PATROL_MS);
}

void schedule_scan(void) {
    cache_underlay();
    if (gitconfig_reports_stirs())
        check_and_tell();
    if (plan.sandbox.enabled)
        begin_walk(true, true);
}

void schedule_defer(void (*work)(void)) {
    before_first_job = work;
}

void schedule_walk_ahead(void) {
    begin_walk(true, true);
    on_walk_timer(-1, 0, NULL);
}

void schedule_job(const char *name, int socket) {
    struct job *job = xcalloc(1, sizeof(*job));
    *job = (struct job){
        .name = xstrdup(name), .habit = habits, .socket = socket, .asked_at = monotonic_ms()
    };
    while (job->habit->name && !streq(job->habit->name, name))
        job->habit++;
    TAILQ_INSERT_TAIL(&waiting, job, link);
    /* A session's first jobs need no walk, and its first turn would begin that again. */
    bool first = !walk.ever && job->habit->patience_ms != 0;
    if (plan.sandbox.enabled && (first || (unwalked && streq(name, "changes"))))
        begin_walk(true, false);
    launch_ready_jobs();
}

void schedule_notice(const char *text) {
    if (writers > 0)
        strv_add_once(&untold, text);
    else
        chan_send(to_supervisor, CELL_NOTICE, TEXT(text));
}

void schedule_verdict(bool approved) {
    AUTO_STRV struct strv notices = { 0 };
    stage_settle(approved, &notices);
    if (writers == 0)
        stage_review(to_supervisor, &notices);
    STRV_EACH (notice, &notices)
        schedule_notice(notice);
}

void schedule_idle(int64_t jobs) {
    if (jobs != spawned)
        return;
    busy = false;
    evtimer_del(patrol_timer);
    if (unchecked)
        check_and_tell();
    walk_soon();
}

bool schedule_is_deserted(void) {
    return deserted;
}

void schedule_finish(void) {
    AUTO_STRV struct strv notices = { 0 };
    busy = false;
    writers = 0;
    if (unwalked) {
        /* The known repositories first: the walk may be long, and this process may be killed. */
        check_and_tell();
        walk_to_the_end();
    }
    /* No turn's end will ask this cell for them. */
    autorun_take_changes(&notices);
    STRV_EACH (notice, &notices)
        chan_send(to_supervisor, CELL_NOTICE, TEXT(notice));
}

void schedule_start(
    struct event_base *base, struct chan *supervisor, struct chan *init, int mounts) {
    events = base;
    to_supervisor = supervisor;
    to_init = init;
    walk_timer = evtimer_new(base, on_walk_timer, NULL);
    patrol_timer = evtimer_new(base, on_patrol, NULL);
    /* The file is always readable, and each edge is a change, such as a guard that was shed. */
    struct event *changes = event_new(base, mounts, EV_READ | EV_ET | EV_PERSIST, on_patrol, NULL);
    if (!walk_timer || !patrol_timer || !changes || (mounts >= 0 && event_add(changes, NULL) < 0))
        fatal("cannot watch the cell's mounts");
}
