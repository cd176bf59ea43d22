/* A job that the person started, from the interface or as a subcommand. */

/* Unless it is by the person, the agent asked for it and gets the SUP_REPLY. */
void errand_start(int64_t request, const char *name, const struct strv *arguments, bool by_person);
/* A rewind waits for the tasks, which take a moment to end what they started. */
void errand_resume_rewind(void);
/* The services job and cancel. */
void errand_serve(const struct service_request *request);
void errand_cancel(const struct service_request *request);
/*
 * Runs a job for a subcommand, with the flags and each operand (arg) as its arguments, and prints
 * what it sends. A failure is fatal.
 */
void errand_run(const char *name);
