/* Hooks: the settings named hook.EVENT from trusted files, run in a cell of their own. */

/* denial is NULL unless a PreToolUse hook refused the call. */
typedef void hook_done(void *context, const char *denial);

/*
 * Runs an event's hooks, then calls done (which may be NULL), at once if there are none, as for "".
 * facts are pairs: tool, call, input.NAME for each argument, result, error, prompt, source, reason,
 * type, message.
 */
void hook_fire(const char *event, const struct strv *facts, hook_done *done, void *context);
/* Finds the scripts of the user's hooks, and seals them. Call it before any cell is built. */
void hook_seal_scripts(void);
/* Ends the hooks that run for context, without calling done. */
void hook_cancel(const void *context);
