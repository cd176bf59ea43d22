/* Whether a call may run: the rules, remembered grants, the mode, and the person's answer. */

/* One thing to be decided. Its owner frees the grant, and takes it back by ui_withdraw() on it. */
struct approval {
    /* Called now or after the person's answer. refusal is NULL, or what to tell the model. */
    void (*done)(void *context, const char *refusal);
    void *context;
    const char *noun, *subject; /* as in "refused the command make" */
    char *grant;                /* the rule that the choice always adds */
    const char *choice;         /* the person's, during done */
    bool inspect_only;          /* allowed only where it can change nothing */
};

/* Gathers rules, grants and the mode from the flags, the configuration and the project's store. */
void approval_load(void);
/* Adds the Read and Edit deny rules, so that the kernel holds the shell to them too. */
void approval_bind(struct sandbox *sandbox);
/* Adds an exclude pair for each glob that a search of path must not show. */
void approval_exclusions(const char *path, struct strv *options);
bool approval_denies(enum action action, const char *subject);
const char *approval_mode(void);
bool approval_set_mode(const char *name);
/* Stores a pair for this project. */
bool approval_remember(const char *name, const char *value);

/* Each of these leads to done. The first goes by the rules, and sets the noun and the subject. */
void approval_seek(struct approval *approval, const struct request *request, struct bytes diff);
/* Shows the subject and the detail. If nobody is there, it refuses and names the remedy. */
void approval_ask(struct approval *approval, const char *kind, const char *title,
    struct bytes detail, const char *const *choices, const char *remedy);
void approval_refuse(struct approval *approval, const char *why);
