/* Tool calls: their approval, and what carries them out. */

/*
 * approval.c
 *
 * Whether a call may run: the rules, remembered grants, the mode, and the person's answer.
 */

/* One thing to be decided. Its owner frees the grant, and takes it back by ui_withdraw() on it. */
struct approval {
    /* Called now or after the person's answer. refusal is NULL, or what to tell the model. */
    void (*done)(void *context, const char *refusal);
    void *context;
    const char *noun, *subject; /* as in "refused the command make" */
    char *grant;                /* the rule that the choice always adds */
    const char *choice;         /* the person's, during done */
    bool inspect_only;          /* allowed only where it can change nothing */
};

/* Gathers rules, grants and the mode from the flags, the configuration and the project's store. */
void approval_load(void);
/* Adds the Read and Edit deny rules, so that the kernel holds the shell to them too. */
void approval_bind(struct sandbox *sandbox);
/* Adds an exclude pair for each glob that a search of path must not show. */
void approval_exclusions(const char *path, struct strv *options);
bool approval_denies(enum action action, const char *subject);
const char *approval_mode(void);
bool approval_set_mode(const char *name);
/* Stores a pair for this project. */
bool approval_remember(const char *name, const char *value);

/* Each of these leads to done. The first goes by the rules, and sets the noun and the subject. */
void approval_seek(struct approval *approval, const struct request *request, struct bytes diff);
/* Shows the subject and the detail. If nobody is there, it refuses and names the remedy. */
void approval_ask(struct approval *approval, const char *kind, const char *title,
    struct bytes detail, const char *const *choices, const char *remedy);
void approval_refuse(struct approval *approval, const char *why);

/*
 * call.c
 *
 * A tool call's way: hooks, preparation in the cell, the decision, the commit, the result.
 */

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

/*
 * consent.c
 *
 * The calls that only the person decides: no rule or mode stands in for them.
 */

/* Each begins a call, and sees to it that call_finish() or call_decided() follows. */
void consent_access(struct call *call);
void consent_outside(struct call *call);
void consent_memory(struct call *call);
void consent_plan(struct call *call);
void consent_question(struct call *call);

/* /plan on|off. Plan mode is part of the sandbox, so it is enforced, saved and forked with it. */
bool plan_command(const struct strv *words);

/*
 * toolset.c
 *
 * The tools that this session offers, and the state of the files that the model has seen.
 */

/* Applies --tools, --disallowed-tools, and what the type of agent withholds. */
void toolset_choose(void);
extern struct strv toolset;
/* Whether this is an offered tool with arguments that it takes, each at most once. */
bool toolset_accepts(const char *name, const struct strv *arguments);
void toolset_note_seen(const char *path, const char *hash);
/* Whether the model last saw other contents in this file. */
bool toolset_is_stale(const char *path, const char *hash);

/*
 * splitter.c
 *
 * Has a kigi-parse that reads nothing else take permission rules and command lines apart.
 */

/* Fills a zeroed script, or returns false. The process starts with the first text. */
bool splitter_split(const char *text, struct shell_script *script);
/* Appends the pairs of a PARSE_RULE. No process that has read a command reads a rule. */
void splitter_read_rule(const char *text, bool restricts, struct strv *parts);
void splitter_stop(void);

/*
 * hook.c
 *
 * Hooks: the settings named hook.EVENT from trusted files, run in a cell of their own.
 */

/* denial is NULL unless a PreToolUse hook refused the call. */
typedef void hook_done(void *context, const char *denial);

/*
 * Runs an event's hooks, then calls done (which may be NULL), at once if there are none, as for "".
 * facts are pairs: tool, call, input.NAME for each argument, result, error, prompt, source, reason,
 * type, message.
 */
void hook_fire(const char *event, const struct strv *facts, hook_done *done, void *context);
/* Finds the scripts of the user's hooks, and seals them. Call it before any cell is built. */
void hook_seal_scripts(void);
/* Ends the hooks that run for context, without calling done. */
void hook_cancel(const void *context);

/*
 * task.c
 *
 * Jobs that go on after their call's result: background commands, monitors and subagents. A task
 * has the id of that call. The agent and the front end hear of it by SUP_TASK.
 */

/* Takes the job's channel. facts are those of SUP_TASK's start. */
void task_adopt(int64_t call, const struct strv *facts, struct chan *job);
/* reason is a constant that goes on from the word "stopped". Does not wait for the end. */
void task_stop(int64_t id, const char *reason);
#define EVERY_TASK (-1)
/* At the exit: records the end of those that are left, which go with their cells. */
void task_end_all(void);
bool task_is_running(void);
/* Tells a new agent of those that run. */
void task_announce(void);

/* The person's command stop-task, and the handler of AGENT_STOP_TASK. */
bool task_stop_command(const struct strv *words);
void task_on_stop(void *context, struct msg *msg);

/*
 * errand.c
 *
 * A job that the person started, from the interface or as a subcommand.
 */

/* Unless it is by the person, the agent asked for it and gets the SUP_REPLY. */
void errand_start(int64_t request, const char *name, const struct strv *arguments, bool by_person);
/* A rewind waits for the tasks, which take a moment to end what they started. */
void errand_resume_rewind(void);
/* The services job and cancel. */
void errand_serve(const struct service_request *request);
void errand_cancel(const struct service_request *request);
/*
 * Runs a job for a subcommand, with the flags and each operand (arg) as its arguments, and prints
 * what it sends. A failure is fatal.
 */
void errand_run(const char *name);

/*
 * subagent.c
 *
 * Subagents. Each is a supervisor of its own (see heir.c), and this one is its front end.
 */

/* The place of the job spawn_subagent, whose far end is played here. Hanging up stops it. */
struct chan *subagent_start(struct job *job);
/* They have what this session no longer has. */
void subagent_stop_all(void);
/* Gives them this session's permission mode. */
void subagent_share_mode(void);

/*
 * heir.c
 *
 * A supervisor as a subagent, which has the flag subagent. It reads no settings and chooses no
 * sandbox: it takes those that its parent enforces, so no file or preference can make it wider.
 */

/* In the parent, given the call's arguments. Returns the descriptor of the child's front end. */
int heir_start(const struct strv *arguments);
/* The sender and the handler of SUP_HEIR_SETTING. */
void heir_send_settings(struct chan *child);
void heir_on_setting(void *context, struct msg *msg);
/* In the child, in place of surveying the project and choosing a sandbox. */
void heir_take_sandbox(void);

/*
 * mcp.c
 *
 * MCP servers. Each has a kigi-mcp, and for that a cell of its own or uplinks through the proxy.
 */

/* The handler of AGENT_WANTS_SERVERS. Until then nothing is done, so nothing delays the launch. */
void mcp_wake(void *context, struct msg *msg);
/* Brings the servers in line with the settings. With new_cells, the local ones all restart. */
void mcp_renew(bool new_cells);
/* Says how far a call of server__tool reaches. Only the server can know that a tool just reads. */
void mcp_qualify(struct request *request);
/* Gives a job to the client of the server that its tool_name begins with. */
struct chan *mcp_start_job(struct job *job);
/* The command mcp, and the subcommand. Their verbs are in worker/mcp/resolve.c. */
bool mcp_command(const struct strv *words);
void mcp_subcommand(void);
/* Gives the remote ones a moment to delete their sessions. */
void mcp_stop_all(void);

/*
 * lsp.c
 *
 * Language servers. Each has a cell of its own, in which the job lsp_serve is its client.
 */

/* Gives a job to the server for its argument file_path, which starts that server if need be. */
struct chan *lsp_start(struct job *job);

/*
 * web.c
 *
 * The way out for web_fetch and web_search. kigi-web gets one uplink for each approved subject.
 */

struct chan *web_start(struct job *job);
/* Gives the call's job an uplink that can get its URL, or run its search, and nothing else. */
void web_connect(struct call *call);
