/* Stored sessions. kigi-sessions finds and reads them; this hands on what each verb may send. */

/* See SUP_SESSIONS. Returns the answer's pairs. A failure is fatal. */
struct strv *archive_ask(enum archive_verb verb, const char *word, int journal);
/* Ends the helper, which otherwise stays for the next request. */
void archive_stop(void);
/* The place of the job sessions. */
struct chan *archive_start_job(struct job *job);
