/* What every other part of the supervisor stands on. */

/*
 * words.c
 *
 * Names, lists and pairs, as the supervisor handles them. A list that is only read may be NULL.
 */

/* Adds names and values, less those whose value is NULL. Its value is the list. */
#define PAIRS_ADD(pairs, ...) pairs_add_all(pairs, WORDS(__VA_ARGS__))
/* A flag among pairs, which is left out unless it is set. */
#define IF_SET(condition) ((condition) ? "true" : NULL)
/* Fields of bytes, from a struct bytes and from text. */
#define SPAN(span) ((struct field){ .type = 'b', .bytes = (span) })
#define STRING(text) SPAN(bytes_of(text))
#define NO_BYTES STRING("")
/* The text or bytes of a message's field, out of turn. */
#define MSG_TEXT(msg, index) ((msg)->field[index].bytes.data)
#define TRUTH(condition) ((condition) ? "true" : "false")
/* For __asm__: an array of that name, of strings in a row, such as the text of a file. */
#define EMBEDDED(name, strings) ".pushsection .rodata\n" name ":\n" strings ".byte 0\n.popsection"
#define EMBED(file) ".incbin \"" file "\"\n.byte 0\n"
/* Each element of a LIST_HEAD, which may remove itself. */
#define LIST_EACH(type, each, head) \
    for (struct type *each = LIST_FIRST(head), *each##_next = NULL; \
         each && (each##_next = LIST_NEXT(each, link), true); each = each##_next)

/* Whether text matches a shell pattern such as "@(memory|features).*". NULL matches none. */
bool matches(const char *pattern, const char *text);
#define pairs_is(pairs, name, value) streq(pairs_get(pairs, name), value)
struct bytes bytes_of(const char *text);
struct bytes buf_bytes(const struct buf *buf);

/* These four return the list that they change. */
struct strv *strv_append(struct strv *list, const struct strv *more);
struct strv *strv_set(struct strv *list, const struct strv *from);
struct strv *pairs_add_all(struct strv *pairs, const char *const *words);
struct strv *pairs_add_each(struct strv *pairs, const char *name, const struct strv *values);
/* Every value of that name. */
struct strv *pairs_values(const struct strv *pairs, const char *name);
/* The pairs with such names, in any case. names are shell patterns with | between them. */
struct strv *pairs_pick(const struct strv *pairs, const char *names);
struct strv *pairs_of_sandbox(const struct sandbox *sandbox);
/* A document on one line, with its newline. */
struct buf *json_line(const cJSON *json);

/*
 * temp.c
 *
 * Temporaries: values that nobody frees by hand. They last until the present turn of the event loop
 * is over; all but documents are wiped then. Those of the launch last until session_serve().
 *
 * Any text or list that a function of the supervisor returns may be one. Copy it to keep it.
 */

/* New pairs, less those whose value is NULL. */
#define PAIRS(...) PAIRS_ADD(temp_list(), __VA_ARGS__)
/* New pairs of one name. */
#define PAIRS_OF(name, values) pairs_add_each(temp_list(), name, values)
#define temp_text(...) temp(xasprintf(__VA_ARGS__))
#define temp_copy(list) temp_words(strv_items(list))
#define temp_join(list, separator) temp(strv_join(list, separator))
/* NULL if it does not exist. */
#define temp_real(path) temp(realpath(path, NULL))
/* Sets last_failure. Its value, NULL, also serves as false. */
#define failure(...) temp_set_failure(temp_text(__VA_ARGS__))

/* As errno: the cause, just after a function of the supervisor has failed. */
extern const char *last_failure;

void *temp_set_failure(const char *cause);
/* A failure is fatal, with its cause. */
void require(bool succeeded);

/* Adopts allocated text, or NULL. */
char *temp(char *text);
/* The text up to the first of the stops. */
char *temp_until(const char *text, const char *stops);
#define temp_number(number) temp_text("%jd", (intmax_t)(number))
/* As path_normal(), with the person's home. */
#define temp_path(path, base) temp(path_normal(path, base, launch.home))
char *temp_hash(struct bytes data);
struct buf *temp_buf(void);
struct strv *temp_list(void);
/* A copy of a NULL-terminated array. */
struct strv *temp_words(const char *const *words);
/* As strv_split(). text may be NULL. */
struct strv *temp_split(const char *text, const char *separators);
/* Adopts a document, or NULL. */
cJSON *temp_json(cJSON *json);
/* A copy, or a zeroed one for NULL. */
struct sandbox *temp_sandbox(const struct sandbox *from);

/* The latest one, as a mark: temp_release() frees all that was made since. NULL is the beginning.
 */
extern struct temp *temp_top;
void temp_release(const struct temp *mark);

/*
 * launch.c
 *
 * What this launch was given: flags, operands, environment and directories.
 */

struct launch {
    struct strv flags;     /* pairs named as the long flags; one without a value is "true" */
    struct strv inherited; /* pairs from the supervisor that started this one */
    struct strv operands, environment;
    char *workspace, *home, *kigi_home;
    char *programs, *self; /* the directory of the helper programs, and kigi beside it */
    int log_fd;
};

extern struct launch launch;

/* Events of the loop: one that is never removed, and one that comes once. */
#define loop_watch(...) event_add(event_new(launch_loop(), __VA_ARGS__), NULL)
#define loop_once(...) event_base_once(launch_loop(), __VA_ARGS__)

/* Moves the environment out of /proc's sight. */
void launch_take_environment(void);
/* Made on first use, so that the first helpers load meanwhile. */
struct event_base *launch_loop(void);
/* Enters the workspace and finds the other directories. */
void launch_locate(void);
/* The last value given for a flag, or NULL. */
const char *launch_flag(const char *name);
#define launch_values(flag) pairs_values(&launch.flags, flag)
/* The flags with such names: see pairs_pick(). */
#define launch_pick(names) pairs_pick(&launch.flags, names)
/* A variable of the original environment, or NULL if it is unset or empty. */
const char *launch_variable(const char *name);
/* Opens a file that the person named, by no link that leads out of the workspace. */
int launch_open(const char *path, int flags);
/* The directory that an XDG variable names, else its usual place under the home. */
const char *launch_xdg(const char *variable, const char *usual);

/*
 * options.c
 *
 * The flags of the command line.
 */

/*
 * Each flag, with ; after it: any letter, the name, any alias, and any value. A value written a|b|c
 * must be one of those, and N a positive number.
 */
extern const char options_syntax[];
/* Fills launch.flags, and launch.operands with all the other words. */
void options_parse(int argc, char **argv);
/* Whether word may stand for a form such as a|b|c. Without a choice, any word may. */
bool options_allow(const char *form, const char *word);

/*
 * child.c
 *
 * Starting and ending the helper programs.
 */

/* The name under which kigi itself is started: see offspring.c. */
#define CHILD_SUPERVISOR "kigi-session"

/* Zero is no child. */
struct child {
    pid_t pid;
    struct chan *chan;
};

/* For a peer that has nothing to say but CHILD_FAILED. */
extern const struct route child_no_routes[];

/* Starts a program ahead of its child_start(), so that it loads while other work goes on. */
void child_preload(const char *program);
/* Runs the program that peer names. */
#define child_start(peer, context) child_run((peer)->name, peer, context, false)
/* Only a front end gets the standard streams. */
struct child child_run(const char *program, const struct peer *peer, void *context, bool is_front);
/* Handles its messages while it is in that state. Fails if it ends, or is silent for so long. */
bool child_wait(struct chan *chan, unsigned state, int patience_ms);
/* For a peer that is waited for: makes the cause of its end, if any, the last failure. */
void child_note_failure(void *context, const char *cause);
/* Hangs up, and returns its wait status. Unless it has work to finish first, it is killed. */
int child_stop(struct child *child, bool finishes);
/* Ends the preloaded programs that were never needed. */
void child_unload(void);
/* Returns one end, and stores the other. */
int child_socketpair(int *theirs);

/*
 * job.c
 *
 * Where each job runs: in the shell's cell, unless a row of the table names another place.
 */

struct job {
    const char *name;
    const struct strv *arguments;
    struct strv *options; /* whoever starts the job may add to them */
    const struct peer *peer;
    void *context;
    bool by_person; /* a subcommand or a slash command, rather than the model's call */
    bool inspect_only;
    struct cell *cell; /* in place of the shell's */
};

/* Returns the job's channel, whose freeing cancels it. */
struct chan *job_start(struct job *job);
/* Has a cell or a server's client start it. */
struct chan *job_spawn(const struct job *job, struct chan *host);
/* A helper program that confines itself, does this one job and ends. Its option job is the name. */
struct chan *job_in_helper(struct job *job, const char *program);

/*
 * home.c
 *
 * The kigi home, and everything else that a later launch relies on.
 */

/* Checks the home, mints the device id and extracts the bundled skills, all as far as it can. */
void home_prepare(void);
#define home_path(name) temp_text("%s/%s", launch.kigi_home, name)
/* Opens a file of kigi's own, which is private and no link. */
#define home_open(path, flags) open(path, (flags) | O_NOFOLLOW | O_CLOEXEC, 0600)
/* A state directory, created if need be, or NULL with errno set. */
const char *home_state_directory(const char *name);
/* Opens a directory at any depth of the home, created if need be, through no link. Or -1. */
int home_open_directory(const char *name);
const char *home_preference_directory(void);
extern char home_device_id[];
/* The rg that tools run, or NULL. */
extern char *home_ripgrep;
/* Records a user-level source of configuration, which no cell may change. False if it is absent. */
bool home_note_source(const char *path);
/* Adds the directories of this launch, and what is sealed and secret. */
void home_seal(struct sandbox *sandbox);
/* Whether a profile or a person may grant this path. */
bool home_may_grant(const char *path);
/* Whether a stored grant is of memory, as an earlier kigi allowed. It then says that it is void. */
bool home_withholds(const char *path);

/*
 * store.c
 *
 * The supervisor's own small files: a versioned JSON object, held in memory as pairs.
 */

/* A name that repeats is an array. Empty for a missing file; NULL if damaged or from a later kigi.
 */
struct strv *store_read(const char *path);
/* The same where a guess would be unsafe: a damaged file is fatal. */
struct strv *store_require(const char *path);
/* Atomic, but leaves file_sync_name() to the caller. Returns false with errno set. */
bool store_write(const char *path, const struct strv *pairs);
/* The file that holds what is remembered about a directory, or about all of them for NULL. */
const char *store_project_path(const char *directory);
/* The values of that name there, sorted. */
struct strv *store_recall(const char *directory, const char *name);
/*
 * Under a lock, removes the pairs of remove (a value of "" stands for any) and adds those of add
 * that are not there. Tells the person if it fails.
 */
bool store_amend(const char *directory, const struct strv *remove, const struct strv *add);

/*
 * audit.c
 *
 * The audit log, which all sessions share: sessions/sandbox-events.jsonl.
 */

#define AUDIT(event, ...) audit_write(event, PAIRS(__VA_ARGS__))

void audit_write(const char *event, const struct strv *pairs);
/* The log's path, or "" if there can be none. */
const char *audit_path(void);

/*
 * site.c
 *
 * What an administrator adds on a shared server: a shared key, pinned endpoints, logs, expiry.
 */

/* Returns a connection to the Unix socket at path, or -1 with errno set. */
int site_connect(const char *path, bool datagrams);
/* Whether the requirements allow a model at this base URL, whose origin is given too. */
bool site_allows_endpoint(const char *url, const char *origin);
/* Whether a list of hosts in the requirements, if they have it, covers the entry. */
bool site_allows_host(const char *list, const char *entry);
/* Copies a line of the audit log to syslog if that is required. Failing to is fatal. */
void site_mirror(struct bytes line);
/* Starts removing expired sessions if that is required, and waits until it is done. */
void site_start_pruning(void);
void site_finish_pruning(void);
