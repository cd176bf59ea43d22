/*
 * kigi's worktrees. One named NAME is on the branch kigi/NAME, and refs/kigi/base/NAME holds what
 * it was given or what was last applied, so its work is the difference from that.
 */
#pragma once

#include "worker/tools/call.h"

#define WORKTREE_BRANCH "kigi/%s"
#define WORKTREE_BASE "refs/kigi/base/%s"
#define WORKTREE_OF_SUBAGENT "subagent-"

/* worktree-create: fills the empty directory path, from ref or else from the workspace's files. */
void worktree_create(struct call *call);
/*
 * worktree-settle, in a subagent's worktree: commits its work and adds to the fact report. If there
 * is none, the fact discard names the worktree.
 */
void worktree_settle(struct call *call);
/* worktree: the arguments arg are list, apply NAME or remove NAME. kigi-discard follows the last.
 */
void worktree_manage(struct call *call);

/* The top of the workspace's work tree. The caller frees it. */
char *worktree_top(struct call *call);
/* Whether it holds files that git ignores, which no commit would keep. */
bool worktree_has_ignored(struct call *call, const char *path);
/* The commit that is its base, for the caller to free. NULL if it is half made or half removed. */
char *worktree_base(struct call *call, const char *top, const char *name);
/* Fails the job if it has no base. */
void worktree_require_sound(struct call *call, const char *top, const char *name);
/* Deletes its base, and its branch if asked to. */
void worktree_forget(struct call *call, const char *top, const char *name, bool branch_too);
