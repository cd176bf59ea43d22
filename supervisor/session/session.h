/* The session: its agent, its model and its journal. */

/*
 * session.c
 *
 * A session from start to exit: its status, signals and shutdown.
 */

/* Installs the signal handlers. */
void session_catch_signals(void);
/* Runs the event loop until *done. If kigi is told to quit meanwhile, it exits from here. */
void session_wait(const bool *done);
/* The same for good, once the launch's temporaries are freed. */
_Noreturn void session_serve(void);
/* Chooses the session. Returns the facts of a resumed one (see ARCHIVE_FACTS), or NULL. */
struct strv *session_open(void);
/* Records a rewind, and starts the agent and the display afresh from what is left. */
void session_rewind(const struct strv *facts);
void session_run(void) __attribute__((noreturn));
/* Asks for an exit, once the turn in progress has been cancelled. */
void session_quit(int status);
/* Ends every child and exits now. error may be NULL. */
void session_exit(int status, const char *error) __attribute__((noreturn));

void session_send_status(void);

/*
 * agent.c
 *
 * The agent process and its turns.
 */

extern struct child agent;

/* Starts it from the journal, with the rules, the sandbox and the model. */
void agent_start(void);
void agent_stop(void);
/* The handlers of UI_PROMPT and UI_CANCEL. The latter uses neither argument. */
void agent_on_prompt(void *context, struct msg *msg);
void agent_cancel(void *context, struct msg *msg);
bool agent_is_busy(void);
/* kind is edited, contacted or blocked. Returns whether this is new in the turn. */
bool agent_add_to_receipt(const char *kind, const char *what);
void agent_send_rules(const char *path, struct bytes text);

/*
 * agent_type.c
 *
 * What kind of agent this session is: a subagent's type, or --agent. A job reads the definitions.
 * Its answer can choose a model and add instructions, and otherwise only narrows.
 */

/* The settings and flags that define and restrict the types. */
struct strv *agent_type_describe(void);
/* The place of the job agent-types. */
struct chan *agent_type_list(struct job *job);
/* Once the sandbox is chosen, and before it is saved. An unknown type is fatal. */
void agent_type_apply(void);

/*
 * journal.c
 *
 * A session's directory and journal. The supervisor writes each envelope; bodies are opaque.
 */

#define JOURNAL_EVENT(call, ...) journal_event(call, PAIRS("event", __VA_ARGS__))
/* Exact as a JSON number, and small enough to be read back. */
#define JOURNAL_CALL_LIMIT (INT64_C(1) << 53)

enum record_kind { RECORD_MODEL, RECORD_DISPLAY, RECORD_AUTHORITY };

/*
 * Settles the session's id from the flags. An earlier one, or a fork of it, is opened and locked.
 */
void journal_choose(void);
extern bool journal_is_resumed;
bool journal_has_conversation(void);
/* "" outside a session. */
extern char *journal_id;
/* The name of the workspace's directory in sessions/. */
const char *journal_place(void);
/* A file in the session's directory, or NULL if the session is not being saved. */
char *journal_path(const char *name);
/* Makes a new session's directory; then journal_begin() makes the session exist. */
void journal_make_directory(void);
void journal_begin(void);
/* The workspace has changed before that: files the session under the new one. */
void journal_move(void);
/* Removes a new session in which nothing happened. */
void journal_close(void);

extern int64_t journal_turn;
void journal_sync(void);
/* Returns false unless body is one JSON object on one line. A failed write is fatal. */
bool journal_append(enum record_kind kind, int64_t call, struct bytes body);
/* An authority record. */
void journal_event(int64_t call, const struct strv *pairs);
/* Hands kigi-sessions the journal, read-only, for one of its verbs, and returns its facts. */
struct strv *journal_read(enum archive_verb verb);
/* The same for ARCHIVE_FACTS. It also gets ready to go on after the last whole record. */
struct strv *journal_recall(void);

/*
 * archive.c
 *
 * Stored sessions. kigi-sessions finds and reads them; this hands on what each verb may send.
 */

/* See SUP_SESSIONS. Returns the answer's pairs. A failure is fatal. */
struct strv *archive_ask(enum archive_verb verb, const char *word, int journal);
/* Ends the helper, which otherwise stays for the next request. */
void archive_stop(void);
/* The place of the job sessions. */
struct chan *archive_start_job(struct job *job);

/*
 * model.c
 *
 * Which model a session talks to, where, and with which key.
 */

#define MODEL_EFFORTS "none|minimal|low|medium|high|xhigh|max"

/* By -m, then the resumed session's (which may be NULL), then the default. Having none is fatal. */
void model_choose(const char *resumed);
/* name may be NULL for the default. On failure the model is unchanged. */
bool model_switch(const char *name);
/* The name that -m would take for it. */
const char *model_name(void);
/* Pairs: model, effort, context_window. */
struct strv *model_status(void);
/* The handler of AGENT_PICKED. */
bool model_on_picked(void *context, struct msg *msg);
/* Starts an uplink and sends SUP_MODEL, and does so again if the uplink dies. */
void model_connect(struct chan *client);
void model_disconnect(void);
/* Sends SUP_EMBEDDER or SUP_FLUSH_MODEL. An unknown name is asked of the session's endpoint. */
void model_connect_other(struct chan *client, enum msg_type type, const char *name);
/* Whether a variable may hold a credential for any model or provider. */
bool model_is_key_variable(const char *name);
/* /models: rows for the choices at once, and for the provider's list when the agent has it. */
bool model_list(const struct strv *words);
/* The handler of AGENT_MODELS. */
void model_on_list(void *context, struct msg *msg);
/* kigi models. */
void model_report(void);

/*
 * memory.c
 *
 * Whether memory is on, and who may write the part that every project shares.
 */

void memory_tell_agent(void);
bool memory_writes_global(const char *job, const struct strv *arguments);
struct chan *memory_start(struct job *job);
/* The handler of AGENT_MEMORY. */
bool memory_on_request(void *context, struct msg *msg);
/* /memory on|off */
bool memory_command(const struct strv *words);

/*
 * durable.c
 *
 * Schedules that outlast a session. They speak in later ones, so the person approves each.
 */

/* Sends SUP_SCHEDULES. */
void durable_announce(void);
/* The handler of AGENT_SCHEDULE. */
bool durable_on_request(void *context, struct msg *msg);
