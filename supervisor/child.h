/* Starting and ending the helper programs. */

/* The name under which kigi itself is started: see offspring.h. */
#define CHILD_SUPERVISOR "kigi-session"

/* Zero is no child. */
struct child {
    pid_t pid;
    struct chan *chan;
};

/* Starts a program ahead of its child_start(), so that it loads while other work goes on. */
void child_preload(const char *program);
/* Runs the program that peer names. Only a front end gets the standard streams. */
struct child child_start(const struct peer *peer, void *context, bool front_end);
struct child child_start_as(
    const char *program, const struct peer *peer, void *context, bool front_end);
/* Sends SUP_SPAWN, and returns the channel of that job. */
struct chan *child_spawn_job(
    struct chan *child, const char *name, const struct peer *peer, void *context);
/* Hangs up, and returns its wait status. Unless it has work to finish first, it is killed. */
int child_stop(struct child *child, bool finishes);
/* Ends the preloaded programs that were never needed. */
void child_unload(void);
void child_socketpair(int ends[2]);
