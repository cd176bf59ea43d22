/* The tools that this session offers, and the state of the files that the model has seen. */

/* Applies --tools, --disallowed-tools, and what the type of agent withholds. */
void toolset_choose(void);
extern struct strv toolset;
/* Whether this is an offered tool with arguments that it takes, each at most once. */
bool toolset_accepts(const char *name, const struct strv *arguments);
void toolset_note_seen(const char *path, const char *hash);
/* Whether the model last saw other contents in this file. */
bool toolset_is_stale(const char *path, const char *hash);
