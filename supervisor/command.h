/* What the person can tell a live session, each a row in a table. */

/* Answers with SUP_COMMAND_DONE. Returns false if there is no such command. */
bool command_run(const char *name, const struct strv *words);
