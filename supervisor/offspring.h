/* One supervisor starting another: for a subagent, an editor's session or one of the leader's. */

/* A NULL list is empty, except that a NULL environment or directory is this launch's. */
struct offspring {
    enum front_end front; /* FRONT_ATTENDED, FRONT_UNATTENDED or FRONT_REMOTE */
    const char *directory;
    const struct strv *flags;    /* pairs, as launch.flags; they are not checked again */
    const struct strv *operands; /* a first prompt; with the flag subcommand, that one's words */
    const struct strv *environment;
    const struct strv *inherited; /* a subagent's sandbox, which the settings go along with */
};

/*
 * Starts a fresh kigi that shares this one's kigi home. Returns the socket of its front end, to
 * which it reports everything from a bad directory to SUP_EXIT. It quits in order when that hangs
 * up or this process dies.
 */
int offspring_start(const struct offspring *offspring);
/* Has them all quit, and waits. Hang up first on those whose front end this process is. */
void offspring_stop_all(void);
/* If this process is an offspring: fills launch, starts its front end and returns true. */
bool offspring_adopt(const char *program);
