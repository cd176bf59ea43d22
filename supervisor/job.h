/* Where each job runs: in the shell's cell, unless a row of the table names another place. */

/* Whoever starts the job may add to its options, which job_start() frees. */
struct job {
    const char *name;
    const struct strv *arguments;
    struct strv options;
    const struct peer *peer;
    void *context;
    struct cell *cell; /* in place of the shell's */
    bool inspect_only;
    bool by_person; /* a subcommand or a slash command, rather than the model's call */
};

/* Returns the job's channel, whose freeing cancels it, or NULL with the cause. */
struct chan *job_start(struct job *job, char **cause);
/* For the table's functions. A NULL cell gives NULL. */
struct chan *job_in_cell(struct job *job, struct cell *cell);
/* A helper program that confines itself, does this one job and ends. Its option job is the name. */
struct chan *job_in_helper(struct job *job, const char *program);
/* Adds as options the settings whose names match a pattern such as "@(memory|features).*". */
void job_add_settings(struct job *job, unsigned origins, const char *pattern);
