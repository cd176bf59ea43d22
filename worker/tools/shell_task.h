/* A command that goes on after its call's result: its reports, and a monitor's flood control. */
#pragma once

#include "worker/tools/output.h"
#include "worker/tools/process.h"

#define MONITOR_BURST_LINES 100
#define MONITOR_LINE_INTERVAL_MS 2000

struct shell_task {
    struct output *output;
    struct process *process;
    bool is_monitor, flooded;
    uint64_t lines;
    struct buf unsent, line; /* the second, a monitor's unfinished one */
    int64_t last_sent;
    int64_t paid_until; /* when a monitor will have its whole burst to spend again */
};

/* Sends JOB_DETACHED, and from then on the process is a task. */
void shell_task_detach(struct shell_task *task);
/* Takes more output. Returns false if a monitor has printed too much. */
bool shell_task_add(struct shell_task *task, const char *data, size_t len);
/* Sends what has gathered. With last, an unfinished line too. */
void shell_task_flush(struct shell_task *task, bool last);
