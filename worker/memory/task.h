/* The one job that this process does: what it was given, and how it answers. */
#pragma once

#include "lib/chan.h"

struct task {
    struct chan *supervisor;
    struct strv arguments, options;
    char *embedding_model; /* NULL if meanings are not compared */
    int uplink;
    struct buf text; /* of the result */
};

extern struct task task;

/* Waits for the job. */
void task_receive(void);
/* An argument, or "". */
const char *task_argument(const char *name);
/* A numeric setting, by its name below "memory.". */
double task_number(const char *name, double fallback);
bool task_flag(const char *name, bool fallback);
/* Asks the person, and returns only if they agree. */
void task_confirm(const char *question, const char *yes, const struct buf *what);
void task_warn(const char *format, ...) PRINTF(1, 2);
_Noreturn void task_succeed(void);
_Noreturn void task_fail(const char *format, ...) PRINTF(1, 2);
