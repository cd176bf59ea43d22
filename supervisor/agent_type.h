/*
 * What kind of agent this session is: a subagent's type, or --agent. A job reads the definitions.
 * Its answer can choose a model and add instructions, and otherwise only narrows.
 */

/* The settings and flags that define and restrict the types. */
struct strv *agent_type_describe(void);
/* The place of the job agent-types. */
struct chan *agent_type_list(struct job *job);
/* Once the sandbox is chosen, and before it is saved. An unknown type is fatal. */
void agent_type_apply(void);
