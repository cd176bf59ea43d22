/* When the keeper walks and checks, and when a job may start. */
#pragma once

#include <sys/types.h>

#include "lib/chan.h"

/* mounts is the namespace's mountinfo, or -1 with the sandbox off. */
void schedule_start(
    struct event_base *base, struct chan *supervisor, struct chan *init, int mounts);
void schedule_scan(void);
/* Takes the first step of the first walk now, rather than when a job waits for it. */
void schedule_walk_ahead(void);
/* Leaves some work until the first job's process is being started, which then waits for it. */
void schedule_defer(void (*work)(void));
/* Takes the socket. */
void schedule_job(const char *name, int socket);
/* Tells the person, and the model too if a call is running. */
void schedule_notice(const char *text);
/* The answer to the hooks that were proposed. */
void schedule_verdict(bool approved);
/* In a server's cell: that thread is about to write. */
void schedule_stir(pid_t thread);
/* Init had no process left after that many jobs. */
void schedule_idle(int64_t jobs);
/* Whether the last job has found no other process left, so that nothing needs stopping. */
bool schedule_is_deserted(void);
/* The last check, once every process of the cell has ended. */
void schedule_finish(void);
