/* Cells, and the jobs that run in them. */

#define AUTO_SANDBOX __attribute__((cleanup(sandbox_free)))

enum cell_flags {
    CELL_SHARES_TMP = 1, /* sees the session's /tmp rather than one of its own */
    CELL_OFFLINE = 2,    /* gets no way to the proxy */
    CELL_ONLINE = 4,     /* has been given one, at its first job for a tool */
    CELL_SERVES = 8,     /* for annex_cell(): it holds a server, which is mostly idle */
    CELL_ANNEX = 16,     /* is a principal's: see annex.h */
    CELL_ABANDONED = 32, /* kigi may exit once it is empty and checked, before it is dismantled */
};

struct cell {
    LIST_ENTRY(cell) link;
    struct child child;
    struct sandbox sandbox;
    unsigned flags;
    struct strv hosts; /* allowed to it alone */
    struct strv facts;
    char *principal, *policy; /* of an annex */
    const char *why_stopped;
    char *cause;
};

/* Every cell of the session, the newest first. */
extern LIST_HEAD(cell_list, cell) cells;

/* Whether new cells get a command at once, and so should prepare for it as they are built. */
extern bool cell_expects_command;

/* Builds a cell and waits for it. hosts are allowed to it alone, and may be NULL. */
struct cell *cell_new(
    const struct sandbox *sandbox, unsigned flags, const struct strv *hosts, char **cause);
/* Ends everything in it. Given why, it names the commands that still ran. Accepts NULLs. */
void cell_free(struct cell *cell, const char *why);
/* Ends every cell. */
void cell_free_all(void);
bool cell_is_alive(const struct cell *cell);
/* Whether it is alive and enforces exactly this on files. */
bool cell_matches(const struct cell *cell, const struct sandbox *sandbox);
/* What it enforces: tier, landlock_abi, and the limits of a weaker tier. */
const char *cell_fact(const struct cell *cell, const char *name);
/* Has it expand its globs again. Accepts NULL. */
void cell_scan(struct cell *cell);
/* The same for every cell that has the flag. */
void cell_scan_all(unsigned flag);
/* Opens the listeners that entries with a port need, once the cell is ready for commands. */
void cell_forward(struct cell *cell, const struct strv *hosts);

/* Starts a job; the caller frees the channel, which cancels it. options may be NULL. */
struct chan *cell_job(struct cell *cell, const char *name, const struct strv *arguments,
    const struct strv *options, const struct peer *peer, void *context);
/* The handler of a cell's or a job's notice: logs it and tells the person. */
bool cell_on_notice(void *context, struct msg *msg);

typedef void cell_file_found(const char *path, struct bytes contents);
/* Runs a job to its end, collecting its facts and passing on its files. Both may be NULL. */
bool cell_query(struct cell *cell, const char *name, const struct strv *arguments,
    struct strv *facts, cell_file_found *found, char **cause);
