/*
 * The scheduler takes a process that writes to a socket to be about to sleep, and queues the reader
 * behind it. A keeper that is building a cell does not sleep.
 */
#include "worker/cell/spread.h"

#include <sched.h>
#include <unistd.h>

#include "lib/log.h"

static cpu_set_t allowed;

pid_t spread_fork(void) {
    if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
        CPU_ZERO(&allowed);
    pid_t child = fork();
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    if (child > 0 && CPU_COUNT(&others) > 0)
        sched_setaffinity(child, sizeof(others), &others);
    return child;
}

void spread_end(void) {
    if (CPU_COUNT(&allowed) > 1 && sched_setaffinity(0, sizeof(allowed), &allowed) < 0)
        log_debug("cannot use every processor again: %m");
}
