/*
 * A session whose front end is remote. Its supervisor holds it under a ceiling, the sandbox and the
 * permission mode that the server was launched with, whatever that front end sends.
 */

/* In the server: settles the launch's policy, and adds it to the flags that sessions inherit. */
void guest_fix_ceiling(void);
/* Each is true of anything in a session that is not remote. */
bool guest_may_have(const struct sandbox *snapshot);
bool guest_may_run(const char *command, const struct strv *words);
