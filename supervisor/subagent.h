/* Subagents. Each is a supervisor of its own (see heir.h), and this one is its front end. */

/* The place of the job spawn_subagent, whose far end is played here. Hanging up stops it. */
struct chan *subagent_start(struct job *job);
/* They have what this session no longer has. */
void subagent_stop_all(void);
/* Gives them this session's permission mode. */
void subagent_share_mode(void);
