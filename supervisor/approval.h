/* Whether a call may run: the rules, remembered grants, the mode, and the person's answer. */

/* refusal is NULL for a call that may run, else what to tell the model. */
typedef void approval_done(void *context, bool inspect_only, const char *refusal);

/* Gathers rules, grants and the mode from the flags, the configuration and the project's store. */
void approval_load(void);
/* Adds the Read and Edit deny rules, so that the kernel holds the shell to them too. */
void approval_bind(struct sandbox *sandbox);
/* Adds an exclude pair for each glob that a search must not show. */
void approval_exclusions(const char *path, struct strv *options);
bool approval_denies(enum action action, const char *subject);
enum permission_mode approval_mode(void);
bool approval_set_mode(const char *name, char **cause);
/* Calls done now or after the person's answer. */
void approval_seek(
    const struct request *request, struct bytes diff, approval_done *done, void *context);
/* Forgets the question asked for context, if any. */
void approval_withdraw(const void *context);
