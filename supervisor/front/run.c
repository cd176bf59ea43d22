#include "supervisor/includes.h"

static struct termios modes;
static bool has_terminal;

static void on_result(void *context, struct msg *msg) {
    session_exit((int)msg_num(msg), *MSG_TEXT(msg, 1) ? MSG_TEXT(msg, 1) : NULL);
}

static void on_ended(void *context, const char *cause) {
    /* A job that was killed could not undo its raw mode. */
    if (has_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    fatal("%s", either(cause, "the sandbox ended before the command did"));
}

static void on_signal(evutil_socket_t number, short what, void *job) {
    chan_send(job, SUP_SIGNAL, NUM(number));
}

static const struct route routes[] = { { JOB_NOTICE, ANY_STATE, .take = cell_on_notice },
    { JOB_RESULT, ANY_STATE, .take = on_result }, { 0 } };
static const struct peer peer = { "the command", routes, on_ended };

void run_command(void) {
    static const int passed[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH };
    cell_expects_command = true;
    boundary_settle();
    struct cell *cell = boundary_cell(false);
    require(cell);
    cell->flags |= CELL_ABANDONED;
    const struct strv *arguments = PAIRS_OF("arg", &launch.operands);
    struct chan *job = cell_job(cell, &(struct job){ "run", arguments, NULL, &peer });
    /* The job gets ready meanwhile. It starts the command only once it has the streams. */
    AUDIT("command", "subject", temp_join(&launch.operands, " "), "profile",
        profile_name(boundary_now), "workspace", launch.workspace);

    for (size_t i = 0; i < NITEMS(passed); i++)
        if (passed[i] != SIGHUP || signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as under nohup */
            loop_watch(passed[i], EV_SIGNAL | EV_PERSIST, on_signal, job);
    /* Job control does not reach the cell, so from the background it gets no keyboard. */
    bool background = tcgetpgrp(STDIN_FILENO) > 0 && tcgetpgrp(STDIN_FILENO) != getpgrp();
    has_terminal = !background && tcgetattr(STDIN_FILENO, &modes) == 0;
    chan_send(job, SUP_STREAMS, FD(background ? -1 : 0), FD(STDOUT_FILENO), FD(STDERR_FILENO));
    session_serve();
}
