/* Signing in and out, for the subcommands and for a live session. */

void login_subcommand(void);
void logout_subcommand(void);
/*
 * /login [NAME] [--oauth|--device-auth|--api-key]. It only begins: its questions and notices
 * follow, and then a SUP_COMMAND_DONE named "sign-in".
 */
bool login_begin(const struct strv *words);
/* /logout [NAME] */
bool login_forget(const struct strv *words);
/* The handler of UI_SECRET. */
void login_on_secret(void *context, struct msg *msg);
/* Abandons a sign-in that is under way. */
void login_cancel(void);
