/* The user's plugins: their settings, and the writing that no confined process may do. */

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
