/*
 * What kind of agent this session is: a subagent's type, or --agent. A job reads the definitions.
 * Its answer can choose a model and add instructions, and otherwise only narrows.
 */

/* Appends the settings and flags that define and restrict the types. */
void agent_type_describe(struct strv *arguments);
/* The place of the job agent-types. */
struct chan *agent_type_list(struct job *job, char **cause);
/* Once the sandbox is chosen, and before it is saved. An unknown type is fatal. */
void agent_type_apply(void);
