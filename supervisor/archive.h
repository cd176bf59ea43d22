/* Stored sessions. kigi-sessions does the work; this hands on its rows and its output. */

/* words are a verb and its operands. */
bool archive_command(const struct strv *words, char **cause);
/* kigi sessions. */
int archive_subcommand(void);
