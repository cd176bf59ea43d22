/* Whether memory is on, and who may write the part that every project shares. */

void memory_tell_agent(void);
bool memory_writes_global(const char *job, const struct strv *arguments);
struct chan *memory_start(struct job *job);
/* The handler of AGENT_MEMORY. */
bool memory_on_request(void *context, struct msg *msg);
/* /memory on|off */
bool memory_command(const struct strv *words);
