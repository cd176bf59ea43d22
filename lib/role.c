#include "lib/includes.h"

static void report_to_supervisor(const char *message) {
    AUTO_BUF struct buf frame = { 0 };
    frame_encode(&frame, NULL, CHILD_FAILED, (struct field[]){ TEXT(message), { 0 } });
    file_write_fd(ROLE_FD, frame.data, frame.len);
}

void role_start(const char *program, int death_signal) {
    if (fcntl(ROLE_FD, F_SETFD, FD_CLOEXEC) < 0)
        fatal("%s is a part of kigi and is not run by hand", program);
    bool logging = fcntl(ROLE_LOG_FD, F_SETFD, FD_CLOEXEC) == 0;
    log_init(program, logging ? ROLE_LOG_FD : -1, report_to_supervisor);
    signal(SIGPIPE, SIG_IGN);
    /* A parent that died before this point is noticed as the end of ROLE_FD. */
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, death_signal) < 0)
        fatal("prctl: %m");
}
