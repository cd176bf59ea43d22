/* When the keeper walks and checks, and when a job may start. */
#pragma once

#include "lib/chan.h"

/* mounts is the namespace's mountinfo, or -1 with the sandbox off. */
void schedule_start(
    struct event_base *base, struct chan *supervisor, struct chan *init, int mounts);
void schedule_scan(void);
/* Takes the socket. */
void schedule_job(const char *name, int socket);
/* Init had no process left after that many jobs. */
void schedule_idle(int64_t jobs);
/* The last check, once every process of the cell has ended. */
void schedule_finish(void);
