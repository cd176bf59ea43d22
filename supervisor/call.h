/* A tool call's way: hooks, preparation in the cell, the decision, the commit, the result. */

/* Returns false if the agent had no right to ask this. */
bool call_begin(int64_t id, const char *tool, const struct strv *arguments);
bool call_is_running(void);
/* Starts the calls that have waited for the checkpoint. */
void call_resume_held(void);
/* Ends every open call, with a result that says so. */
void call_cancel_all(void);
/* Tells the person, the log and, with the next result, the model what the sandbox refused. */
void call_report_blocked(const char *what, const char *grant);
bool call_on_blocked(void *context, struct msg *msg);
/* The person's command background: the running command goes on as a task. */
bool call_detach(const struct strv *words, char **reply);
/* Whether anything may have been written since this was last asked. */
bool call_take_may_have_written(void);
int64_t call_default_timeout_ms(void);
