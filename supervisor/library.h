/* Skills and plugins. Jobs in a cell find and read them; this only relays what those send. */

/* Tells a cell of the further directories that the person named, which it shows and seals. */
void library_seal(struct sandbox *sandbox);
/* Adds the options that say which of them a job leaves out. */
void library_add_options(struct strv *options);
/* Has the skills sent to the agent, without waiting. Also the handler of AGENT_WANTS_SKILLS. */
bool library_send_skills(void *context, struct msg *msg);
