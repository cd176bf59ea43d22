/* Making a worktree, and settling a subagent's. */
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "worker/tools/path.h"
#include "worker/tools/worktree/git.h"
#include "worker/tools/worktree/worktree.h"

char *worktree_top(struct call *call) {
    char *top = GIT_TRY(call, call->cell->workspace, "rev-parse", "--show-toplevel");
    if (top == NULL)
        call_fail(
            call, "a worktree needs a git repository, and %s is in none", call->cell->workspace);
    return top;
}

bool worktree_has_ignored(struct call *call, const char *path) {
    AUTO_FREE char *listed = GIT(call, path, "ls-files", "--others", "--ignored",
        "--exclude-standard", "--directory", "--no-empty-directory");
    return *listed != '\0';
}

char *worktree_base(struct call *call, const char *top, const char *name) {
    AUTO_FREE char *base = xasprintf(WORKTREE_BASE, name);
    return GIT_TRY(call, top, "rev-parse", "--verify", "--quiet", base);
}

void worktree_require_sound(struct call *call, const char *top, const char *name) {
    AUTO_FREE char *base = worktree_base(call, top, name);
    if (base == NULL)
        call_fail(call, "the worktree %s is half made or half removed: `kigi worktree remove %s`",
            name, name);
}

void worktree_forget(struct call *call, const char *top, const char *name, bool branch_too) {
    AUTO_FREE char *base = xasprintf(WORKTREE_BASE, name),
                   *branch = xasprintf("refs/heads/" WORKTREE_BRANCH, name);
    GIT_DO(call, top, "update-ref", "-d", base);
    if (branch_too)
        GIT_DO(call, top, "update-ref", "-d", branch);
}

static char *find_commit(struct call *call, const char *top, const char *name) {
    AUTO_FREE char *peeled = xasprintf("%s^{commit}", name);
    return GIT_TRY(call, top, "rev-parse", "--verify", "--quiet", "--end-of-options", peeled);
}

/* Git stumbles over a sibling that is half made, so one is registered at a time. */
static void add(struct call *call, const char *top, const char *path, const char *branch) {
    AUTO_FREE char *common =
        GIT(call, top, "rev-parse", "--path-format=absolute", "--git-common-dir");
    AUTO_CLOSE int lock = open(common, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    /* It is locked because other cells cannot see it, and git would prune it there. */
    GIT_DO(call, top, "worktree", "add", "--quiet", "--force", "--force", "--no-checkout", "--lock",
        "--reason", "kigi worktree remove deletes it", path, branch);
}

/* HEAD itself if nothing is uncommitted, so that the branch can be merged as it is. */
static char *working_state(struct call *call, const char *top, const char *head) {
    bool whole = false;
    AUTO_FREE char *state = git_snapshot(call, top, NULL, &whole);
    return xstrdup(git_same_files(call, top, state, head) ? head : state);
}

static void fill(struct call *call, const char *top, const char *path, const char *ref) {
    const char *name = strrchr(path, '/') + 1;
    AUTO_FREE char *branch = xasprintf(WORKTREE_BRANCH, name),
                   *base = xasprintf(WORKTREE_BASE, name),
                   *whole = xasprintf("refs/heads/%s", branch);
    AUTO_FREE char *left = find_commit(call, top, whole),
                   *start = find_commit(call, top, ref ? ref : "HEAD");
    if (start == NULL && ref)
        call_fail(call, "--ref %s: there is no such branch, tag or commit", ref);
    if (start == NULL)
        call_fail(call, "a worktree needs a commit to start from, and %s has none", top);
    if (left && ref)
        call_fail(call, "the branch %s exists already: drop --ref, or choose another name", branch);
    git_require_writable(call, top);
    /* A branch that outlived its worktree is taken up where it was left. */
    AUTO_FREE char *given = left ? GIT(call, top, "merge-base", left, start)
        : ref                    ? xstrdup(start)
                                 : working_state(call, top, start);
    if (left == NULL)
        GIT_DO(call, top, "branch", "--no-track", branch, start);
    worktree_forget(call, top, name, false);
    add(call, top, path, branch);
    GIT_DO(call, path, "read-tree", "-u", "--reset", left ? left : given);
    GIT_DO(call, path, "reset", "--quiet");
    /* Last, or the files that a failed checkout lacks would count as deleted. */
    GIT_DO(call, top, "update-ref", base, given);
}

void worktree_create(struct call *call) {
    const char *path = call_text(call, "path"), *ref = pairs_get(&call->arguments, "ref");
    AUTO_FREE char *top = worktree_top(call), *pointer = path_join(path, ".git");
    if (access(pointer, F_OK) < 0)
        fill(call, top, path, ref);
    else if (ref)
        call_fail(call, "the worktree %s exists already: drop --ref, or choose another name", path);
    else
        worktree_require_sound(call, top, strrchr(path, '/') + 1);
    AUTO_FREE char *workspace = path_join(path, path_relative(call->cell->workspace, top));
    if (!file_make_directories(workspace))
        call_fail(call, "cannot make %s: %m", workspace);
}

static void commit(struct call *call, const char *top, const char *state, const char *branch) {
    AUTO_FREE char *tree = xasprintf("%s^{tree}", state),
                   *whole = xasprintf("refs/heads/%s", branch);
    AUTO_FREE char *made = git_same_files(call, top, state, "HEAD")
        ? GIT(call, top, "rev-parse", "HEAD")
        : GIT(call, top, "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m",
              pairs_text(&call->arguments, "description"), tree);
    GIT_DO(call, top, "update-ref", whole, made);
    GIT_DO(call, top, "symbolic-ref", "HEAD", whole);
    GIT_DO(call, top, "reset", "--quiet");
}

static void report(struct call *call, const char *more) {
    AUTO_FREE char *text = xasprintf("%s\n[%s]", pairs_text(&call->arguments, "report"), more);
    chan_send(call->chan, JOB_FACT, TEXT("report"), TEXT(text));
}

static bool has_commits(struct call *call, const char *top, const char *branch, const char *base) {
    AUTO_FREE char *own = GIT(call, top, "rev-list", "-1", "HEAD", branch, "--not", base, "--");
    return *own != '\0';
}

void worktree_settle(struct call *call) {
    AUTO_FREE char *top = worktree_top(call);
    const char *name = strrchr(top, '/') + 1;
    AUTO_FREE char *branch = xasprintf(WORKTREE_BRANCH, name),
                   *base = xasprintf(WORKTREE_BASE, name);
    AUTO_BUF struct buf text = { 0 };
    bool whole = false;
    buf_printf(&text, "Its worktree is %s", top);
    report(call, text.data); /* in case what follows fails */
    AUTO_FREE char *state = git_snapshot(call, top, base, &whole);
    if (!git_same_files(call, top, state, base)) {
        commit(call, top, state, branch);
        AUTO_FREE char *files = GIT(call, top, "diff-tree", "-r", "--stat=100,80,40", base, branch);
        buf_printf(&text,
            ". Its changes are committed on the branch %s, and are not in your files. To take "
            "them: git diff-tree -p --binary %s %s | git apply\n%s",
            branch, base, branch, files);
        report(call, text.data);
    } else if (whole && !worktree_has_ignored(call, top) && !has_commits(call, top, branch, base)) {
        worktree_forget(call, top, name, true);
        report(call, "It changed nothing, so its worktree was removed.");
        chan_send(call->chan, JOB_FACT, TEXT("discard"), TEXT(name));
    }
}
