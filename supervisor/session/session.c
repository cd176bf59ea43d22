#include "supervisor/includes.h"

#include <sys/eventfd.h>

#define SIGNAL_GRACE_SECS 10

static bool started, quitting, ending;
static int exit_status;
static volatile sig_atomic_t first_signal, signal_counter;

static void set_flag(void *flag, const char *unused) {
    *(bool *)flag = true;
}

static void await_hooks(const char *event, const struct strv *facts) {
    bool done = false;
    hook_fire(event, facts, set_flag, &done);
    session_wait(&done);
}

void session_exit(int status, const char *error) {
    login_cancel();
    offspring_stop_all();
    agent_stop();
    task_end_all();
    mcp_stop_all();
    network_collect_reports();
    network_stop();
    aide_stop_all();
    provider_forget();
    while (!LIST_EMPTY(&cells))
        cell_free(LIST_FIRST(&cells), NULL);
    splitter_stop();
    child_unload();
    archive_stop();
    journal_close();
    site_finish_pruning();
    if ((status = ui_stop(status, error)) == 0)
        service_restart();
    _exit(status);
}

void session_quit(int status) {
    exit_status = quitting ? exit_status : status;
    quitting = true;
    task_stop(EVERY_TASK, "because kigi ended");
    agent_cancel(NULL, NULL);
}

void session_wait(const bool *done) {
    for (const struct temp *mark = temp_top; !*done; temp_release(mark)) {
        if (quitting && !ending && !agent_is_busy()) {
            ending = true;
            if (started)
                await_hooks("SessionEnd", PAIRS("reason", "exit"));
            if (launch_flag("discard"))
                errand_run("worktree-discard");
            session_exit(exit_status, NULL);
        }
        event_base_loop(launch_loop(), EVLOOP_ONCE);
    }
}

void session_serve(void) {
    for (temp_release(NULL);;)
        session_wait(&(bool){ false });
}

static void on_grace_over(int number) {
    _exit(128 + first_signal);
}

/* Should the orderly way stall, even outside the loop, kigi ends, and with it every child. */
static void on_signal(int number) {
    alarm(first_signal ? 1 : SIGNAL_GRACE_SECS);
    first_signal = first_signal ? first_signal : number;
    if (write(signal_counter, &(eventfd_t){ 1 }, sizeof(eventfd_t)) < 0)
        on_grace_over(number);
}

static void on_signal_counted(evutil_socket_t fd, short what, void *context) {
    static eventfd_t total;
    eventfd_t count = 0;
    eventfd_read(fd, &count);
    if ((total += count) > 1)
        session_exit(128 + first_signal, NULL);
    session_quit(exit_status = 128 + first_signal);
}

void session_catch_signals(void) {
    if ((signal_counter = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        fatal("cannot watch for signals: %m");
    loop_watch(signal_counter, EV_READ | EV_PERSIST, on_signal_counted, NULL);
    signal(SIGALRM, on_grace_over);
    signal(SIGINT, on_signal);
    signal(SIGTERM, on_signal);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as under nohup */
        signal(SIGHUP, on_signal);
}

void session_send_status(void) {
    struct strv *status = PAIRS("session", journal_id, "cwd", launch.workspace, "saved",
        TRUTH(journal_path("")), "mode", approval_mode());
    strv_append(strv_append(status, model_status()), boundary_status());
    chan_send(started ? ui.chan : NULL, SUP_STATUS, LIST(status));
}

static struct strv *recall(void) {
    struct strv *facts = journal_recall();
    PAIRS_EACH (path, hash, facts)
        if (*path == '/')
            toolset_note_seen(path, hash);
    return facts;
}

struct strv *session_open(void) {
    journal_choose();
    return journal_is_resumed ? recall() : NULL;
}

void session_rewind(const struct strv *facts) {
    static const char replay[] = "{\"event\":\"replay\"}";
    JOURNAL_EVENT(0, "rewound", "to", pairs_text(facts, "to"), "from", pairs_text(facts, "from"),
        "tree", pairs_text(facts, "tree"), "note", pairs_text(facts, "note"));
    journal_sync();
    if (!started)
        return;
    agent_stop();
    recall();
    agent_start();
    chan_send(ui.chan, SUP_RECALL, NUM(0), STRING(replay));
    journal_read(ARCHIVE_STORY);
    session_send_status();
}

void session_run(void) {
    const struct strv *recalled = session_open();
    toolset_choose();
    model_choose(pairs_get(recalled, "model"));
    (launch_flag("subagent") ? heir_take_sandbox : boundary_settle)();
    offer_make();
    agent_type_apply();
    worktree_enter();
    boundary_save();
    STRV_EACH (call, pairs_values(recalled, "open"))
        JOURNAL_EVENT(strtoll(call, NULL, 10), "call_ended", "outcome", "interrupted");
    agent_start();
    child_unload();
    if (ui_can_ask() && journal_is_resumed)
        journal_read(ARCHIVE_STORY);

    await_hooks("SessionStart", PAIRS("source", journal_is_resumed ? "resume" : "startup"));
    started = true;
    chan_set_state(ui.chan, UI_IDLE);
    session_send_status();
    archive_stop();
    site_start_pruning();
    session_serve();
}
