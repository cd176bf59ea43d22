/* Running git for the worktree jobs, with no hook and no file monitor. */
#pragma once

#include "worker/tools/call.h"

/* The output without its last newline, for the caller to free. A failure fails the job. */
#define GIT(call, directory, ...) git_require(call, directory, NULL, WORDS(__VA_ARGS__))
#define GIT_DO(call, directory, ...) free(GIT(call, directory, __VA_ARGS__))
/* The same, with NULL for a failure. */
#define GIT_TRY(call, directory, ...) git_try(call, directory, WORDS(__VA_ARGS__))

/* index, unless NULL, stands in for the repository's. Returns the exit status. */
int git_run(struct call *call, const char *directory, const char *index, const char *const *words,
    struct buf *output, struct buf *errors);
char *git_require(
    struct call *call, const char *directory, const char *index, const char *const *words);
char *git_try(struct call *call, const char *directory, const char *const *words);
/* Appends the items of an output that -z has asked for. */
void git_list(struct call *call, const char *directory, const char *index, const char *const *words,
    struct strv *items);
/*
 * A commit, after HEAD and also, of the work tree's files that are not ignored or that also has,
 * which may be NULL. No branch or index changes. *whole is false if a file could not be read, or
 * lies in a submodule or another repository.
 */
char *git_snapshot(struct call *call, const char *top, const char *also, bool *whole);
/* Whether two commits or trees hold the same files. */
bool git_same_files(struct call *call, const char *top, const char *one, const char *other);
/* What the sandbox refuses if git cannot write in the repository, or NULL. The caller frees it. */
char *git_obstacle(struct call *call, const char *top);
void git_require_writable(struct call *call, const char *top);
