/*
 * Plan mode. It is a member of the session's sandbox, so it is enforced, saved and forked with it.
 */

/* The command: on or off. */
bool plan_command(const struct strv *words, char **cause);
/* enter_plan_mode, or with a plan exit_plan_mode. The question's context is the call. */
void plan_ask(const char *plan, access_done *done, void *call);
