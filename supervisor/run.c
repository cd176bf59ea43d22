#include "supervisor/includes.h"

struct run {
    struct chan *job;
    bool over, has_terminal;
    int status;
    struct termios modes;
};

static bool on_result(void *context, struct msg *msg) {
    struct run *run = context;
    run->status = (int)msg_num(msg);
    run->over = true;
    struct bytes text = msg_bytes(msg);
    if (text.len > 0)
        ui_notice(NOTICE_ERROR, "%s", text.data);
    return true;
}

static void on_ended(void *context, const char *cause) {
    const struct run *run = context;
    /* A job that was killed could not undo its raw mode. */
    if (!run->over && run->has_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &run->modes);
    if (!run->over)
        fatal("%s", cause ? cause : "the sandbox ended before the command did");
}

static void on_signal(evutil_socket_t number, short what, void *context) {
    chan_send(((struct run *)context)->job, SUP_SIGNAL, NUM(number));
}

static const struct route routes[] = {
    { JOB_NOTICE, ANY_STATE, cell_on_notice },
    { JOB_RESULT, ANY_STATE, on_result },
    { 0 },
};
static const struct peer peer = { "the command", routes, on_ended };

int run_command(void) {
    AUTO_STRV struct strv arguments = { 0 };
    AUTO_FREE char *line = strv_join(&launch.operands, " ");
    static struct run run;
    cell_expects_command = true;
    boundary_survey();
    trust_settle();
    boundary_choose();
    boundary_check_workspace();
    STRV_EACH (word, &launch.operands)
        pairs_add(&arguments, "arg", word);
    struct cell *cell = boundary_shell();
    cell->flags |= CELL_ABANDONED;
    run.job = cell_job(cell, "run", &arguments, NULL, &peer, &run);
    /* The job gets ready meanwhile. It starts the command only once it has the streams. */
    AUDIT("command", "subject", line, "profile",
        boundary_sandbox()->enabled ? boundary_sandbox()->profile : "off", "workspace",
        launch.workspace);

    for (const int *number =
             (const int[]){ SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH, 0 };
         *number; number++)
        if (*number != SIGHUP || signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as under nohup */
            event_add(evsignal_new(launch.loop, *number, on_signal, &run), NULL);
    /* Job control does not reach the cell, so from the background it gets no keyboard. */
    bool background = tcgetpgrp(STDIN_FILENO) > 0 && tcgetpgrp(STDIN_FILENO) != getpgrp();
    run.has_terminal = !background && tcgetattr(STDIN_FILENO, &run.modes) == 0;
    chan_send(run.job, SUP_STREAMS, FD(background ? -1 : STDIN_FILENO), FD(STDOUT_FILENO),
        FD(STDERR_FILENO));
    session_wait(&run.over);
    return run.status;
}
