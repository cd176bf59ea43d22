/* The sandbox: its choice, its cells, and its network. */

/*
 * cell.c
 *
 * Cells, and the jobs that run in them.
 */

enum cell_flags {
    CELL_SHARES_TMP = 1,   /* sees the session's /tmp rather than one of its own */
    CELL_OFFLINE = 2,      /* gets no way to the proxy */
    CELL_ONLINE = 4,       /* has been given one, at its first job for a tool */
    CELL_SERVES = 8,       /* for annex_cell(): it holds a server, which is mostly idle */
    CELL_ANNEX = 16,       /* is a principal's: see annex.c */
    CELL_ABANDONED = 32,   /* kigi may exit once it is empty and checked, before it is dismantled */
    CELL_CHECKPOINTS = 64, /* sees their store */
};

struct cell {
    LIST_ENTRY(cell) link;
    struct child child;
    struct sandbox sandbox;
    unsigned flags;
    struct strv hosts; /* allowed to it alone */
    struct strv facts; /* of CELL_READY */
    struct strv owner; /* one pair: an annex's principal, and its policy */
    const char *why_stopped;
};

/* Every cell of the session, the newest first. */
extern LIST_HEAD(cell_list, cell) cells;

/* Whether new cells get a command at once, and so should prepare for it as they are built. */
extern bool cell_expects_command;

/* Builds a cell and waits for it. hosts are allowed to it alone, and may be NULL. */
struct cell *cell_new(const struct sandbox *sandbox, unsigned flags, const struct strv *hosts);
/* Ends everything in it. Given why, it names the commands that still ran. Accepts NULLs. */
void cell_free(struct cell *cell, const char *why);
bool cell_is_alive(const struct cell *cell);
/* Whether it is alive and enforces exactly this on files. */
bool cell_matches(const struct cell *cell, const struct sandbox *sandbox);
/* Has every cell with the flag expand its globs again. */
void cell_scan_all(unsigned flag);
/* Opens the listeners that entries with a port need, once the cell is ready for commands. */
void cell_forward(struct cell *cell, const struct strv *hosts);

/* Starts a job; the caller frees the channel, which cancels it. A NULL cell fails. */
struct chan *cell_job(struct cell *cell, struct job *job);
/* The handler of a cell's or a job's notice: logs it and tells the person. */
void cell_on_notice(void *context, struct msg *msg);
/* For a job that sends nothing else. */
extern const struct route cell_notice_routes[];

typedef void cell_file_found(const char *path, struct bytes contents);
/* Runs a job to its end, setting its facts and passing on its files, unless found is NULL. */
struct strv *cell_gather(struct cell *cell, const char *name, const struct strv *arguments,
    struct strv *facts, cell_file_found *found);
/* The same for facts alone. */
#define cell_query(cell, name, arguments) cell_gather(cell, name, arguments, temp_list(), NULL)
/* The same in the shell's cell, where a failure is fatal. */
struct strv *cell_require(const char *name, const struct strv *arguments);

/*
 * boundary.c
 *
 * The live session's sandbox: its snapshot, the cells that enforce it, and changes to it.
 */

/* Reads the project's files through a provisional cell. A fault is fatal. */
void boundary_survey(void);
/* Then chooses the sandbox and builds its cell. Policy that cannot be enforced is fatal. */
void boundary_choose(void);
/* Before the session starts: for the caller to narrow, and then to call boundary_renew(). */
extern struct sandbox boundary_snapshot;
/* Before the session starts: applies what the person has since allowed. */
void boundary_renew(void);
/* Stops the launch if the workspace holds the home directory, unless the person means that. */
void boundary_check_workspace(void);
/* All of these in turn, with the question of trust, for a launch that runs commands. */
void boundary_settle(void);
/* Writes the snapshot of a session that is starting. */
void boundary_save(void);

/* What is enforced: the snapshot, with the floor, the deny rules and the seals. */
extern const struct sandbox *const boundary_now;
/* Pairs: enabled, profile, network, tier, source, planning. */
struct strv *boundary_status(void);
/* The shell's cell, or the one in which nothing can change. Rebuilt if it died. */
struct cell *boundary_cell(bool inspect_only);
/* A turn ends: tells the person which files that other programs run unasked have changed. */
void boundary_report_changes(void);
/* Ends whatever runs in a cell that can write, and names it. */
void boundary_stop_commands(void);

/*
 * Makes an altered copy of the snapshot the session's sandbox. On failure nothing has changed.
 * Whatever still runs with more is stopped and named.
 */
bool boundary_change(const struct sandbox *draft, const char *event);

/*
 * annex.c
 *
 * The cells beside the shell's: the session's sandbox, with one principal's own grants added.
 */

/*
 * The principal's cell, built on demand and again once the sandbox has changed. Of the pairs in
 * grants, read_only, read_write and allowed_hosts count, and own_cache, which names package caches
 * of its own.
 */
struct cell *annex_cell(const char *principal, const struct strv *grants, unsigned flags);
/* Ends a principal's cells. */
void annex_drop(const char *principal);

/*
 * choice.c
 *
 * Which sandbox a session starts with.
 */

/* Fills the sandbox by the order of precedence, and returns the rule that decided. */
const char *choice_make(struct sandbox *sandbox);
/* A sandbox for reading the project's files, before they can have their say in the choice. */
struct sandbox *choice_provisional(void);
/* Whether the sandbox may be off: neither required, nor needed for a network restriction. */
bool choice_may_be_off(void);

/*
 * profile.c
 *
 * From a profile's name to a sandbox, and the administrator's floor under it.
 */

/* The profile that the configuration names, else "workspace". */
const char *profile_configured(bool may_be_off);
/* For "off" it describes what turning the sandbox on would give. */
struct sandbox *profile_resolve(const char *name);
/* "off", unless it is enabled. */
const char *profile_name(const struct sandbox *sandbox);
#define profile_network(sandbox) ((sandbox)->enabled ? (sandbox)->network : NETWORK_ALLOW)
/* Applies [sandbox] of the configuration: the network, and what the project tightens. */
void profile_apply_settings(struct sandbox *sandbox, bool chosen_by_person);
/* Adds a path that the person grants, after checking that it may be granted. */
bool profile_grant(struct sandbox *sandbox, const char *path, bool writable);
/* The same for a directory that exists, to be written, unless the profile writes nothing. */
bool profile_add_directory(struct sandbox *sandbox, const char *path);
bool profile_allow_host(struct sandbox *sandbox, const char *entry);
/* Stops the launch for a malformed glob or host entry in any file. */
void profile_check_settings(void);

/* Whether the requirements file allows a profile, "off" included. */
bool profile_is_allowed(const char *name);
/* What to use in place of a profile that it does not allow. */
const char *profile_fallback(void);
bool profile_allows_network(int mode);
/* Adds the denials of every file, and lowers the network to the required maximum. */
void profile_apply_floor(struct sandbox *sandbox);

/*
 * preference.c
 *
 * The sandbox choice that is remembered for the workspace.
 */

struct preference {
    bool present, enabled;
    const char *profile; /* or NULL for the configured one */
};

/* A damaged one means on, with a warning. */
struct preference preference_read(void);
/* A NULL profile keeps the remembered one. Returns false with errno set. */
bool preference_write(bool enabled, const char *profile);
bool preference_forget(void);

/*
 * network.c
 *
 * The session's proxy: its listeners, its policy, and the person's word on new hosts.
 */

/* The answers about a host, as pairs. The first is "once". */
extern const char *const network_choices[];
/* Subjects with "once" or "no", as pairs. Those answers stand for the rest of the call. */
extern struct strv network_answers;

/* The handler of CELL_LISTENER. Starts the proxy, if it does not run. */
void network_on_listener(void *context, struct msg *msg);
void network_drop_listeners(const struct cell *cell);
/* A connection to the proxy for one of kigi's own clients, with hosts allowed to it alone. */
int network_connect(const struct strv *hosts);
/* The same for one plain host, or NULL. */
int network_connect_to(const char *host);
/* The handler of CELL_VISITOR. */
void network_on_visitor(void *context, struct msg *msg);
/* Opens PORT or HOST_PORT:PORT on the host's loopback for the shell's cell, or closes it again. */
bool network_publish(const char *ports, bool open);
/* Hands the proxy the session's present policy. */
void network_update(void);
/* A call has ended: handles what the proxy has reported, and forgets "once" and "no". */
void network_collect_reports(void);
void network_stop(void);

/* The grants of a kind, host or credential, for this project and for all. */
struct strv *network_remembered(const char *kind);
/* Stores one if its scope is project or all. Returns whether it did. */
bool network_remember(const char *kind, const char *value, const char *scope);
/* Whether the mode and the administrator leave the person this choice. */
bool network_may_grant(const char *entry);
/* scope is session, project or all. */
bool network_grant(const char *const *entries, const char *scope);

/*
 * aide.c
 *
 * The processes that use a secret for a cell: a kigi-proxy for each host with a credential, and
 * kigi-signer for the SSH agent. Each starts at its first client.
 */

/*
 * Pairs with no secret: credential for each host, variable for its env_key, authority, ssh_agent.
 */
const struct strv *aide_describe(void);
/* Whether the person has asked for the SSH agent. */
bool aide_signs(void);
/* The handler of PROXY_HANDOVER. */
bool aide_on_handover(void *context, struct msg *msg);
void aide_stop_all(void);

/*
 * offer.c
 *
 * The person's settings for cells, and what a project seems to need: .env, variables, .envrc.
 */

/* Asks about each thing that this project has not been asked about. */
void offer_make(void);
/* Fills the sandbox's settings. */
void offer_apply(struct sandbox *sandbox);

/*
 * worktree.c
 *
 * kigi's git worktrees, under worktrees/ in its home. Git itself runs only in a cell.
 */

/*
 * Given the flag worktree: makes it, and moves the session there before it is saved. It keeps the
 * sandbox and settings of the place that it leaves, which then bind both trees. Failure is fatal.
 */
void worktree_enter(void);
/* Where path lies in each tree that this session, or its parent, has left. */
struct strv *worktree_originals(const char *path);
/* A subagent's turn is over: commits its work, and adds to the report in its spend. */
void worktree_settle(struct strv *spend);
/* The place of the jobs worktree and worktree-discard. */
struct chan *worktree_start_job(struct job *job);
/* kigi worktree. */
void worktree_subcommand(void);

/*
 * checkpoint.c
 *
 * Checkpoints of the workspace: when they are taken, and the only cell that sees their store.
 */

/* The state of a channel to a job in that cell, which alone may ask for a rewind. */
#define CHECKPOINT_JOB (CHAN_FIRST_STATE << 1)

struct chan *checkpoint_start_job(struct job *job);
void checkpoint_begin_turn(void);
/* Whether a call that can write may start. If not, call_resume_held() follows when it may. */
bool checkpoint_admit(void);
/* Adds what the turn changed to its receipt, and then calls back. */
void checkpoint_end_turn(void (*ended)(void));
/* For kigi sessions rewind and diff: opens the session that the first operand names. */
void checkpoint_open_session(void);
