/* Where each job runs: in the shell's cell, unless a row of the table names another place. */

struct job {
    const char *name;
    const struct strv *arguments;
    struct strv *options; /* whoever starts the job may add to them */
    const struct peer *peer;
    void *context;
    bool by_person; /* a subcommand or a slash command, rather than the model's call */
    bool inspect_only;
    struct cell *cell; /* in place of the shell's */
};

/* Returns the job's channel, whose freeing cancels it. */
struct chan *job_start(struct job *job);
/* Has a cell or a server's client start it. */
struct chan *job_spawn(const struct job *job, struct chan *host);
/* A helper program that confines itself, does this one job and ends. Its option job is the name. */
struct chan *job_in_helper(struct job *job, const char *program);
