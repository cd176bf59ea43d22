/* Cells, and the jobs that run in them. */

enum cell_flags {
    CELL_SHARES_TMP = 1, /* sees the session's /tmp rather than one of its own */
    CELL_OFFLINE = 2,    /* gets no way to the proxy */
    CELL_ONLINE = 4,     /* has been given one, at its first job for a tool */
    CELL_SERVES = 8,     /* for annex_cell(): it holds a server, which is mostly idle */
};

struct cell;

/* Whether new cells get a command at once, and so should prepare for it as they are built. */
extern bool cell_expects_command;

/* Builds a cell and waits for it. hosts are allowed to it alone, and may be NULL. */
struct cell *cell_new(
    const struct sandbox *sandbox, unsigned flags, const struct strv *hosts, char **cause);
/* Ends everything in it, and appends the commands that were still running. Accepts NULLs. */
void cell_free(struct cell *cell, struct strv *stopped);
/* Lets kigi exit once the cell is empty and checked, while the kernel dismantles it. */
void cell_abandon(struct cell *cell);
/* Ends every cell. */
void cell_free_all(void);
bool cell_is_alive(const struct cell *cell);
/* Whether it is alive and enforces exactly this on files. */
bool cell_matches(const struct cell *cell, const struct sandbox *sandbox);
const struct sandbox *cell_sandbox(const struct cell *cell);
/* What it enforces: tier, landlock_abi, and the limits of a weaker tier. */
const char *cell_fact(const struct cell *cell, const char *name);
/* Has it expand its globs again. Accepts NULL. */
void cell_scan(struct cell *cell);
/* Offers it a client of a published port, to connect if it is the person's. Accepts NULL. */
void cell_visit(struct cell *cell, int port, int client);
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
