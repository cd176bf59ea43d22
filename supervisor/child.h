/* Starting and ending the helper programs. */

/* The name under which kigi itself is started: see offspring.h. */
#define CHILD_SUPERVISOR "kigi-session"

/* Zero is no child. */
struct child {
    pid_t pid;
    struct chan *chan;
};

/* For a peer that has nothing to say but CHILD_FAILED. */
extern const struct route child_no_routes[];

/* Starts a program ahead of its child_start(), so that it loads while other work goes on. */
void child_preload(const char *program);
/* Runs the program that peer names. */
#define child_start(peer, context) child_run((peer)->name, peer, context, false)
/* Only a front end gets the standard streams. */
struct child child_run(const char *program, const struct peer *peer, void *context, bool is_front);
/* Handles its messages while it is in that state. Fails if it ends, or is silent for so long. */
bool child_wait(struct chan *chan, unsigned state, int patience_ms);
/* For a peer that is waited for: makes the cause of its end, if any, the last failure. */
void child_note_failure(void *context, const char *cause);
/* Hangs up, and returns its wait status. Unless it has work to finish first, it is killed. */
int child_stop(struct child *child, bool finishes);
/* Ends the preloaded programs that were never needed. */
void child_unload(void);
/* Returns one end, and stores the other. */
int child_socketpair(int *theirs);
