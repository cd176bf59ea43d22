/* Cells, and the jobs that run in them. */

enum cell_flags {
    CELL_SHARES_TMP = 1,   /* sees the session's /tmp rather than one of its own */
    CELL_OFFLINE = 2,      /* gets no way to the proxy */
    CELL_ONLINE = 4,       /* has been given one, at its first job for a tool */
    CELL_SERVES = 8,       /* for annex_cell(): it holds a server, which is mostly idle */
    CELL_ANNEX = 16,       /* is a principal's: see annex.h */
    CELL_ABANDONED = 32,   /* kigi may exit once it is empty and checked, before it is dismantled */
    CELL_CHECKPOINTS = 64, /* sees their store */
};

struct cell {
    LIST_ENTRY(cell) link;
    struct child child;
    struct sandbox sandbox;
    unsigned flags;
    struct strv hosts;        /* allowed to it alone */
    struct strv facts, owner; /* the latter is one pair: an annex's principal, and its policy */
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
/* Ends every cell. */
void cell_free_all(void);
bool cell_is_alive(const struct cell *cell);
/* Whether it is alive and enforces exactly this on files. */
bool cell_matches(const struct cell *cell, const struct sandbox *sandbox);
/* What it enforces: tier, landlock_abi, and the limits of a weaker tier. */
const char *cell_fact(const struct cell *cell, const char *name);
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
