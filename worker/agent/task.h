/* What the agent knows of background commands, monitors and subagents, and the tools for them. */
#pragma once

#include "lib/frame.h"
#include "lib/json.h"

struct task {
    struct task *next;
    int64_t id;
    struct strv facts;   /* of SUP_TASK, the latest of each */
    struct buf output;   /* its end; once the task is over, its result */
    bool clipped;        /* the start of the output is missing */
    struct buf events;   /* a monitor's lines that the model has not had */
    bool events_dropped; /* for lack of room */
    bool urgent;         /* it has news that is worth a turn */
    bool shown, told;    /* its end, to the person and to the model */
};

#define TASK_EACH(task) for (struct task *task = task_first(); task; task = task->next)

struct task *task_first(void);
/* By the name that the model knows, such as t7, or NULL. */
struct task *task_find(const char *name);
bool task_on_message(void *context, struct msg *msg);
bool task_is(const struct task *task, const char *kind);
bool task_is_running(const struct task *task);
/* Whether a run with nobody there waits for it: it will end, and the model wants to hear of it. */
bool task_holds_run(const struct task *task);
/* As in: Monitor t7 (errors in the log). The caller frees it. */
char *task_title(const struct task *task);
/* The same with its state, as in: Command t7 (make) failed. */
char *task_status(const struct task *task);
/* Returns false if the call would start a task, and there are too many. */
bool task_has_room(const char *tool, const cJSON *arguments, char **cause);
/* If the call has become a task, adds to its result what the model needs to know. */
void task_explain(int64_t call, cJSON *result);

bool task_output_tool(const cJSON *arguments, char **text);
bool task_wait_tool(const cJSON *arguments, char **text);
bool task_kill_tool(const cJSON *arguments, char **text);
