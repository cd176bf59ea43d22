/* Settings from every file, as the confined parser flattened them. */

enum origin {
    FROM_REQUIREMENTS = 1,
    FROM_MANAGED = 2,
    FROM_USER = 4,
    FROM_PROJECT = 8,    /* and trusted */
    FROM_UNTRUSTED = 16, /* a project's, which may only tighten */
    FROM_PERSON = FROM_MANAGED | FROM_USER,
    FROM_TRUSTED = FROM_PERSON | FROM_PROJECT,
    FROM_PROJECT_FILES = FROM_PROJECT | FROM_UNTRUSTED,
    FROM_ANY = 31,
    FROM_NOWHERE = 0, /* dropped: no search finds it */
};

struct setting {
    struct setting *next;
    enum origin origin;
    char *name; /* the key's segments, joined by dots */
    struct strv key, detail;
    char *value, *file;
    int64_t line;
    bool needs_no_trust, tightens; /* as the parser sees it */
    bool held;                     /* kept in force by kigi, whatever the file says now */
    struct buf content;            /* of a project's "script": the approved bytes */
};

/* The settings of that name (any, for NULL), from the weakest file to the strongest. */
#define CONFIG_EACH(each, origins, name) \
    for (struct setting *each = NULL; (each = config_next(each, origins, name));)

/* Loads the administrator's and the user's files. A fault is fatal. */
void config_load(void);
/* Adds the hooks of the user's files once more. */
void config_load_hooks(void);
/* Adds a file's settings. The parser lives until config_end_parser(). */
void config_parse(enum origin origin, const char *format, const char *file, struct bytes text);
/* Reads the MCP servers of a user-level file, in place of those that it gave before. */
void config_load_servers(const char *name);
void config_end_parser(void);
/* A fault in a file: fatal, unless config_excuse points at a place for the first one. */
void config_fault(const char *format, ...) PRINTF(1, 2);
extern char **config_excuse;
struct setting *config_add(
    enum origin origin, const char *file, const char *const *key, const char *value);
/* Their memory stays, so a pointer to a setting is good for the whole session. */
void config_drop(unsigned origins);

struct setting *config_next(const struct setting *after, unsigned origins, const char *name);
/* The strongest setting of that name, or NULL. */
const struct setting *config_find(unsigned origins, const char *format, ...) PRINTF(2, 3);
/* The value that the user or the managed defaults give it, or NULL. */
#define config_get(...) config_value(config_find(FROM_PERSON, __VA_ARGS__))
#define config_required(name) config_value(config_find(FROM_REQUIREMENTS, "%s", name))
const char *config_value(const struct setting *setting);
/* Appends the non-empty values of that name. */
void config_values(unsigned origins, const char *name, struct strv *values);
/* Whether another agent's files are read, as in "claude.hooks". */
bool config_compat(const char *cell);
/* The directory that a setting's relative paths start from. */
char *config_base(const struct setting *setting);
/* Reads a user-level file and seals it. Returns false if it does not exist. */
bool config_read_source(const char *path, struct buf *text);
/* Appends the entries of a user-level directory that end in suffix, sorted. */
void config_list_sources(const char *directory, const char *suffix, struct strv *paths);
