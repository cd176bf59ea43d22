/* Whether memory is on, and who may write the part that every project shares. */

void memory_tell_agent(void);
/* For a call of the model: calls answered, now or once the person has. */
void memory_permit(
    const char *tool, const struct strv *arguments, ui_answered *answered, void *call);
struct chan *memory_start(struct job *job, char **cause);
/* The handler of AGENT_MEMORY. */
bool memory_on_request(void *context, struct msg *msg);
/* /memory on|off */
bool memory_command(const struct strv *words, char **reply);
int memory_subcommand(void);
