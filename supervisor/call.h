/* A tool call's way: hooks, preparation in the cell, the decision, the commit, the result. */

struct call {
    LIST_ENTRY(call) link;
    int64_t id;
    const struct tool *tool;
    const struct call_kind *kind;
    struct strv arguments;
    struct approval approval;
    struct chan *job;
    struct uplink uplink;
    struct cell *outside;
    char *subject, *hash; /* as given, or as the job prepared it, with a file's hash */
    struct buf diff, text;
    const char *image_type; /* this and the image lie in the job's result, while that is handled */
    struct bytes image;
    bool confined; /* when it was put to the decision */
    bool held;     /* allowed, and waiting for the checkpoint */
};

/* The handler of AGENT_CALL. */
bool call_on_request(void *context, struct msg *msg);
/* Runs the call that is its context, unless there is a refusal. */
void call_decided(void *context, const char *refusal);
/* Answers and frees it. outcome is done, failed, refused, cancelled or interrupted. */
void call_finish(struct call *call, const char *outcome, const char *text);
bool call_is_running(void);
/* Starts the calls that have waited for the checkpoint. */
void call_resume_held(void);
/* Ends every open call, with a result that says so. */
void call_cancel_all(void);
/* Tells the person, the log and, with the next result, the model what the sandbox refused. */
void call_report_blocked(const char *what, const char *grant);
void call_on_blocked(void *context, struct msg *msg);
/* The person's command background: the running command goes on as a task. */
bool call_detach(const struct strv *words);
/* Whether anything may have been written since this was last asked. */
bool call_take_may_have_written(void);
int64_t call_default_timeout_ms(void);
