/* Configuration: the files of the person and of the project, and trust. */

/*
 * config.c
 *
 * Settings from every file, as the confined parser flattened them.
 */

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

/*
 * revise.c
 *
 * Changing a config.toml, through the parser.
 */

/* For each setting: setting, source, section, origin and, if it is trusted, value and detail. */
struct strv *revise_list(unsigned origins, const char *pattern);
/* Changes the user's file. key and values are as in SUP_EDIT_SETTING. */
bool revise_own(const char *const *key, const char *const *values);
/* Carries out the words of `mcp add` or `mcp remove`, in the user's file or the project's. */
bool revise_servers(const char *const *words);

/*
 * provider.c
 *
 * The models and providers, as kigi-parse gathered them from the person's files and variables. The
 * values of key variables and the administrator's pin on endpoints are applied here.
 *
 * An entry is pairs. The first, entry, is one of:
 *   choice        a [model.NAME] or a provider, in the order of preference
 *   shadowed      a provider that has the name of a [model.NAME], and so is only a prefix
 *   command       a token command or $BROWSER, with a pair word for each that may name a file
 * The first two have their settings, named as in the configuration, the strongest first, and these:
 *   name, provider, origin
 *   fault         why it cannot be used; forbidden, if that is the requirements
 *   prefix        of a bare provider: the name that goes before /model
 *   account       its name for kigi login; menu_line, how that offers it
 *   key           the model's own, which outranks a sign-in; fallback_key, the provider's. The
 *                 parser gives $key and $fallback_key for the variables that may hold them
 *   has_key       present if it has its own, perhaps in a header; has_command, for a token command
 *   is_entry      present for a [model.NAME], whose own name setting is the title
 *   has_provider  present if the account is a provider's, and not the entry's own
 *   is_own        present if the person configured it, so that it is offered without a credential
 *   is_company    present if it is beyond doubt the endpoint that [auth] is for
 *   needs_login   present if [auth] applies to it only after kigi login
 *   socket        of the service that holds a shared key
 *   needs_key     present if a request without a credential is pointless
 *   models, infer, embed   the routes of its uplink
 */

#define ENTRY_EACH(each, kind) \
    for (const struct strv *each = NULL; (each = provider_next(each, "entry", kind));)

/* Takes over the parser of the person's files, if one runs, to gather beside the launch. */
void provider_preload(struct child *parser);
/* After a change of the settings, and at the end. The next use gathers anew. */
void provider_forget(void);
/* The next entry in which that field has that value, or NULL. */
const struct strv *provider_next(const struct strv *after, const char *field, const char *value);
/* A copy of the entry of a [model.NAME], a provider, provider/model or a model of the gateway. */
struct strv *provider_resolve(const char *name);

/*
 * project.c
 *
 * The project's own files, read through a cell.
 */

/* Reads them into the configuration, as far as they are trusted. A fault changes nothing. */
bool project_load(struct cell *cell);
/* The top of the repository, or else the workspace. */
const char *project_root(void);
/* What trust and grants are tied to: the root, or the main worktree of a linked one. */
const char *project_identity(void);
/* Takes both as given, by a parent or for a worktree. */
void project_adopt(const char *root, const char *identity);
/* Passes on the user's rules files and then the project's. */
void project_rules(struct cell *cell, cell_file_found *found);

/*
 * trust.c
 *
 * Which of a project's settings count. Those that loosen need the person's trust in their exact
 * content; those that tighten apply at once, and are held until the person accepts their removal.
 */

/* Marks the project's settings as trusted if they are, and adds those that are held. */
void trust_apply(void);
/* Whether anything awaits the person's word. */
bool trust_is_pending(void);
bool trust_is_skipped(const struct setting *setting);
/* What would be trusted or let go, as lines that differ from what was last accepted. */
const char *trust_difference(void);
/* Accepts the files as they were read. */
void trust_accept(void);
void trust_revoke(void);
/* Accepts on --trust, else asks if someone can answer, else says what is skipped. */
void trust_settle(void);

/*
 * import.c
 *
 * Copying Claude Code's permission rules and MCP servers into config.toml, after asking.
 */

bool import_command(const struct strv *words);
void import_subcommand(void);

/*
 * plugin.c
 *
 * The user's plugins: their settings, and the writing that no confined process may do.
 */

/* The state of the channel of the job plugin, in which alone its two messages are taken. */
#define PLUGIN_STATE 0x100U

/* Has a cell read their hooks and servers into the configuration. */
void plugin_load(struct cell *cell);
/* The same in place of earlier ones, perhaps with the user's own hooks. */
bool plugin_reload(bool with_hooks);
/* Starts the job plugin in a cell that reaches what the person named. */
struct chan *plugin_start(struct job *job);
/* The handlers of an errand's JOB_FILE and JOB_INSTALL. */
void plugin_on_settings(void *errand, struct msg *msg);
bool plugin_on_install(void *errand, struct msg *msg);
/* The command switch: skills, plugins or hooks; enable or disable; and a name. */
bool plugin_switch(const struct strv *words);
void plugin_subcommand(void);

/*
 * library.c
 *
 * Skills and plugins. Jobs in a cell find and read them; this only relays what those send.
 */

/* The options that say which of them a job leaves out. */
#define library_options() config_pairs(FROM_PERSON | FROM_REQUIREMENTS, "@(skills|plugins|hooks).*")
/* Has the skills sent to the agent, without waiting. Also the handler of AGENT_WANTS_SKILLS. */
void library_send_skills(void *context, struct msg *msg);

/*
 * environment.c
 *
 * The variables that tools get, as NAME=VALUE.
 */

/* A confined tool gets an allowlist, an unconfined one the rest too; neither gets a key. */
struct strv *environment_for_tools(bool confined);
struct strv *environment_for_terminal(void);
/* The pairs http_proxy, https_proxy, no_proxy, ca_file and ca_path that the person has set. */
struct strv *environment_proxy_options(void);
