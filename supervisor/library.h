/* Skills and plugins. Jobs in a cell find and read them; this only relays what those send. */

/* Tells a cell of the further directories that the person named, which it shows and seals. */
void library_seal(struct sandbox *sandbox);
/* The options that say which of them a job leaves out. */
#define library_options() config_pairs(FROM_PERSON | FROM_REQUIREMENTS, "@(skills|plugins|hooks).*")
/* Has the skills sent to the agent, without waiting. Also the handler of AGENT_WANTS_SKILLS. */
void library_send_skills(void *context, struct msg *msg);
