/*
 * A supervisor as a subagent, which has the flag subagent. It reads no settings and chooses no
 * sandbox: it takes those that its parent enforces, so no file or preference can make it wider.
 */

/* In the parent, given the call's arguments. Returns the descriptor of the child's front end. */
int heir_start(const struct strv *arguments);
/* The sender and the handler of SUP_HEIR_SETTING. */
void heir_send_settings(struct chan *child);
void heir_on_setting(void *context, struct msg *msg);
/* In the child, in place of surveying the project and choosing a sandbox. */
void heir_take_sandbox(void);
