/*
 * Jobs that go on after their call's result: background commands, monitors and subagents. A task
 * has the id of that call. The agent and the front end hear of it by SUP_TASK.
 */

/* Takes the job's channel. facts are those of SUP_TASK's start. */
void task_adopt(int64_t call, const struct strv *facts, struct chan *job);
/* reason is a constant that goes on from the word "stopped". Does not wait for the end. */
void task_stop_all(const char *reason);
/* At the exit: records the end of those that are left, which go with their cells. */
void task_end_all(void);
bool task_is_running(void);
/* Tells a new agent of those that run. */
void task_announce(void);

/* The person's command stop-task, and the handler of AGENT_STOP_TASK. */
bool task_stop_command(const struct strv *words);
void task_on_stop(void *context, struct msg *msg);
