/*
 * The scheduler takes a process that writes to a socket to be about to sleep, and queues the reader
 * behind it. A keeper that is building a cell does not sleep.
 */
#include "worker/cell/spread.h"

#include <sched.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"

static cpu_set_t allowed;

/* Returns whether it had a choice of processors, which is then in before. */
static bool keep_away(pid_t process, cpu_set_t *before) {
    if (sched_getaffinity(process, sizeof(*before), before) < 0)
        return false;
    cpu_set_t others = *before;
    CPU_CLR(sched_getcpu(), &others);
    return CPU_COUNT(&others) > 0 && sched_setaffinity(process, sizeof(others), &others) == 0;
}

pid_t spread_fork(void) {
    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        CPU_ZERO(&allowed);
    pid_t child = fork();
    if (child > 0)
        keep_away(child, &(cpu_set_t){ 0 });
    return child;
}

void spread_end(void) {
    if (CPU_COUNT(&allowed) > 1 && sched_setaffinity(0, sizeof(allowed), &allowed) < 0)
        log_debug("cannot use every processor again: %m");
    CPU_ZERO(&allowed);
}

/* The first byte wakes it. Without the rest it can start nothing that would inherit the limit. */
void spread_send(struct chan *parent, enum msg_type type, const struct field *fields) {
    AUTO_BUF struct buf frame = { 0 };
    frame_encode(&frame, &(struct fd_queue){ 0 }, type, fields);
    chan_flush(parent);
    pid_t reader = getppid();
    cpu_set_t before;
    bool limited = keep_away(reader, &before);
    file_write_fd(chan_fd(parent), frame.data, 1);
    if (limited && sched_setaffinity(reader, sizeof(before), &before) < 0)
        log_debug("cannot give the supervisor every processor again: %m");
    file_write_fd(chan_fd(parent), frame.data + 1, frame.len - 1);
}
