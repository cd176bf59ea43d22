/* kigi's git worktrees, under worktrees/ in its home. Git itself runs only in a cell. */

/*
 * Given the flag worktree: makes it, and moves the session there before it is saved. It keeps the
 * sandbox and settings of the place that it leaves, which then bind both trees. Failure is fatal.
 */
void worktree_enter(void);
/* Where path lies in each tree that this session, or its parent, has left. */
struct strv *worktree_originals(const char *path);
/* A subagent's turn is over: commits its work, and adds to the report in its spend. */
void worktree_settle(struct strv *spend);
/* The place of the jobs worktree and worktree-discard. */
struct chan *worktree_start_job(struct job *job);
/* kigi worktree. */
void worktree_subcommand(void);
