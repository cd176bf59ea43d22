/* Stored sessions. kigi-sessions finds and reads them; this hands on what each verb may send. */

/* See SUP_SESSIONS. Appends the answer to facts, which may be NULL. A failure is fatal. */
void archive_ask(enum archive_verb verb, const char *word, int journal, struct strv *facts);
/* Ends the helper, which otherwise stays for the next request. */
void archive_stop(void);
/* The place of the job sessions. */
struct chan *archive_start_job(struct job *job, char **cause);
/* kigi sessions. */
int archive_subcommand(void);
