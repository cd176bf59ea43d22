/* Settings from every file, as the confined parser flattened them. */

#define REQUIREMENTS "/etc/kigi/requirements.toml"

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
    enum origin origin;
    char *value, *file;
    struct setting *next;
    char *name; /* the key's segments, joined by dots */
    struct strv key, detail;
    int64_t line;
    bool needs_no_trust, tightens; /* as the parser sees it */
    bool held;                     /* kept in force by kigi, whatever the file says now */
    bool replaced;                 /* out of sight, and dropped if config_commit() succeeds */
    struct strv syntax;            /* of a permission rule, once it has been read */
    struct buf content;            /* of a project's "script": the approved bytes */
};

/* The settings that match, as in matches(), from the weakest file to the strongest. */
#define CONFIG_EACH(each, origins, pattern) \
    for (struct setting *each = NULL; (each = config_next(each, origins, pattern));)
/* A fault in a file. It is fatal, except between config_begin() and config_commit(). */
#define config_fault(...) config_note_fault(temp_text(__VA_ARGS__))
/* The value that the user or the managed defaults give it, or NULL. */
#define config_get(name) config_value(FROM_PERSON, name)
#define config_choose(variable, name) either(launch_variable(variable), config_get(name))
#define config_required(name) config_value(FROM_REQUIREMENTS, name)

/* Loads the administrator's and the user's files. */
void config_load(void);
/* Adds a file's settings. The parser lives until config_end_parser(). */
void config_parse(enum origin origin, const char *format, const char *file, struct bytes text);
/* Reads the MCP servers of a user-level file, in place of those that it gave before. */
void config_load_servers(const char *name);
void config_end_parser(void);
/* A pointer to a setting is good for the whole session. */
struct setting *config_add(
    enum origin origin, const char *file, const char *const *key, const char *value);

/* A change is all or nothing: after a fault, what it added goes and what it replaced is back. */
void config_begin(void);
/* The first step of such a change: the hooks of the user's files, read again. */
void config_replace_hooks(void);
void config_note_fault(const char *text);
bool config_commit(void);

struct setting *config_next(const struct setting *after, unsigned origins, const char *pattern);
/* The strongest setting of exactly that name, and its value; or NULL. */
const struct setting *config_find(unsigned origins, const char *name);
const char *config_value(unsigned origins, const char *name);
/* The non-empty values. */
struct strv *config_values(unsigned origins, const char *pattern);
/* Names and values. */
struct strv *config_pairs(unsigned origins, const char *pattern);
/* Whether another agent's files are read, as in "claude.hooks". */
bool config_compat(const char *cell);
/* The directory that a setting's relative paths start from. */
const char *config_base(const struct setting *setting);
/* Its file and line, for a message. */
const char *config_place(const struct setting *setting);
/* Reads a user-level file and seals it. NULL if it does not exist. */
struct buf *config_read_source(const char *path);
/* The entries of a user-level directory that end in suffix, sorted. */
struct strv *config_list_sources(const char *directory, const char *suffix);
