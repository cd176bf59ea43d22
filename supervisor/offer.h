/* The person's settings for cells, and what a project seems to need: .env, variables, .envrc. */

/* Asks about each thing that this project has not been asked about. */
void offer_make(void);
/* Fills the sandbox's settings. */
void offer_apply(struct sandbox *sandbox);
