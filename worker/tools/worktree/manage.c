/* Listing, applying and removing worktrees, for the person. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "worker/tools/path.h"
#include "worker/tools/worktree/git.h"
#include "worker/tools/worktree/worktree.h"

#define USAGE "use: worktree list, worktree apply NAME, or worktree remove NAME [--yes]"

enum state { NOTHING_NEW, UNAPPLIED, CONFLICTS, BROKEN };

static const char *const state_names[] = { "nothing to apply", "has changes", "conflicts",
    "broken" };

/* A worktree's work, merged with the files of the present work tree. */
struct merge {
    enum state state;
    bool whole;
    char *base, *ours, *theirs;
    struct buf tree;   /* the result */
    const char *paths; /* in conflict, one to a line */
};

static void merge_free(struct merge *merge) {
    free(merge->base);
    free(merge->ours);
    free(merge->theirs);
    buf_free(&merge->tree);
}

static void merge_make(struct call *call, const char *top, const char *path, struct merge *merge) {
    AUTO_BUF struct buf errors = { 0 };
    bool ours_whole = false;
    *merge = (struct merge){ .base = xasprintf(WORKTREE_BASE, strrchr(path, '/') + 1) };
    AUTO_FREE char *base = worktree_base(call, top, strrchr(path, '/') + 1);
    merge->state = base ? NOTHING_NEW : BROKEN;
    merge->theirs = base ? git_snapshot(call, path, base, &merge->whole) : NULL;
    if (base == NULL || git_same_files(call, top, base, merge->theirs))
        return;
    merge->ours = git_snapshot(call, top, base, &ours_whole);
    int status = git_run(call, top, NULL,
        WORDS("merge-tree", "--write-tree", "--name-only", "--no-messages", merge->ours,
            merge->theirs),
        &merge->tree, &errors);
    if (status != 0 && status != 1)
        call_fail(call, "git merge-tree, of git 2.38 or later, failed: %s", buf_text(&errors));
    char *rest = merge->tree.data;
    strsep(&rest, "\n");
    merge->paths = rest ? rest : "";
    if (status == 1)
        merge->state = CONFLICTS;
    else if (!git_same_files(call, top, merge->ours, merge->tree.data))
        merge->state = UNAPPLIED;
}

static bool is_worktree(const char *path) {
    AUTO_FREE char *pointer = path_join(path, ".git");
    return access(pointer, F_OK) == 0;
}

static void add_row(struct call *call, const char *path, const char *branch, const char *state) {
    const char *name = strrchr(path, '/') + 1;
    if (pairs_get(&call->arguments, "as-text"))
        buf_printf(&call->text, "%s: %s, in %s\n", name, state, path);
    else
        chan_send(call->chan, JOB_ROW, TEXT("worktrees"),
            LIST_OF(WORDS("name", name, "branch", branch, "state", state, "path", path)));
}

static void list(struct call *call, const char *top) {
    AUTO_STRV struct strv paths = { 0 };
    DIR *directory = opendir(pairs_text(&call->options, "directory"));
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            strv_adopt(&paths, path_join(pairs_text(&call->options, "directory"), entry->d_name));
    if (directory)
        closedir(directory);
    strv_sort(&paths);
    /* Comparing writes objects, which plan mode and the read-only profile forbid. */
    AUTO_FREE char *obstacle = git_obstacle(call, top);
    chan_send(call->chan, JOB_ROW, TEXT("worktrees"), LIST_OF(WORDS(NULL)));
    STRV_EACH (path, &paths) {
        struct merge merge = { 0 };
        if (!is_worktree(path))
            continue;
        AUTO_FREE char *branch = GIT_TRY(call, path, "branch", "--show-current");
        bool compares = branch && !streq(path, top) && !obstacle;
        if (compares)
            merge_make(call, top, path, &merge);
        add_row(call, path, branch ? branch : "",
            compares               ? state_names[merge.state]
                : streq(path, top) ? "this one"
                                   : "unknown");
        merge_free(&merge);
    }
    if (pairs_get(&call->arguments, "as-text") && call->text.len == 0)
        buf_puts(&call->text, "This project has no worktree of kigi's.");
}

/* Git removes all the old files before it writes the first new one, so no write may fail. */
static void check_writable(struct call *call, const char *top, const struct merge *merge) {
    AUTO_STRV struct strv names = { 0 };
    git_list(call, top, NULL,
        WORDS("diff-tree", "-r", "-z", "--name-only", merge->ours, merge->tree.data), &names);
    STRV_EACH (name, &names) {
        AUTO_FREE char *path = path_join(top, name), *reason = NULL, *grant = NULL;
        if (call->cell->blocks(path, true, &reason, &grant))
            call_fail(call, "nothing was changed, because the sandbox blocks %s%s", reason,
                streq(top, call->cell->workspace) ? "" : "; run this at the top of the checkout");
        do
            *strrchr(path, '/') = '\0';
        while (*path && access(path, F_OK) < 0);
        if (access(path, W_OK) < 0)
            call_fail(call, "nothing was changed, because %s cannot be written: %m", path);
    }
}

/* git apply overwrites no file that git does not know. */
static void write_files(struct call *call, const char *top, const struct merge *merge) {
    AUTO_BUF struct buf output = { 0 }, errors = { 0 };
    AUTO_FREE char *patch = xasprintf("%s/patch.%08x", call->cell->output_directory, arc4random());
    check_writable(call, top, merge);
    GIT_DO(
        call, top, "diff-tree", "-p", "--binary", "--output", patch, merge->ours, merge->tree.data);
    GIT_DO(call, top, "apply", "--whitespace=nowarn", "--check", patch);
    if (git_run(call, top, NULL, WORDS("apply", "--whitespace=nowarn", patch), &output, &errors))
        call_fail(call,
            "git apply stopped part of the way: %s\nThis brings your files back: git restore "
            "--overlay --source %s :/",
            buf_text(&errors), merge->ours);
    unlink(patch);
}

static void apply(struct call *call, const char *top, const char *path) {
    const char *name = strrchr(path, '/') + 1;
    struct merge merge = { 0 };
    worktree_require_sound(call, top, name);
    merge_make(call, top, path, &merge);
    if (merge.state == CONFLICTS)
        call_fail(call,
            "nothing was changed, because these files conflict:\n%s\nCommit in %s, and then: git "
            "merge " WORKTREE_BRANCH,
            merge.paths, path, name);
    if (merge.state == NOTHING_NEW) {
        buf_printf(&call->text, "The worktree %s has nothing to apply.\n", name);
    } else {
        write_files(call, top, &merge);
        GIT_DO(call, top, "update-ref", merge.base, merge.theirs);
        AUTO_FREE char *files =
            GIT(call, top, "diff-tree", "-r", "--stat", merge.ours, merge.tree.data);
        buf_printf(&call->text, "Applied %s, uncommitted:\n%s\n", name, files);
    }
    if (!merge.whole)
        call_notice(
            call, "Hidden files, submodules and nested repositories in %s were left out.", path);
    merge_free(&merge);
}

static void describe_loss(struct call *call, const char *top, const char *path, struct buf *loss) {
    struct merge merge = { 0 };
    merge_make(call, top, path, &merge);
    if (merge.state == BROKEN) {
        buf_puts(loss, "Whatever it holds, since it is half made or half removed.\n");
        merge_free(&merge);
        return;
    }
    if (merge.state != NOTHING_NEW) {
        AUTO_FREE char *files =
            GIT_TRY(call, top, "diff-tree", "-r", "--stat", merge.base, merge.theirs);
        buf_printf(loss, "Changes that are not applied:\n%s\n", files ? files : "");
    }
    if (!merge.whole || worktree_has_ignored(call, path))
        buf_puts(loss, "Files that are ignored, hidden, or in a submodule or nested repository.\n");
    AUTO_FREE char *adrift = GIT(call, path, "rev-list", "--oneline", "-10", "HEAD", "--not",
        "--branches", "--tags", "--remotes", merge.base, "--");
    if (*adrift)
        buf_printf(loss, "Commits that are on no branch:\n%s\n", adrift);
    merge_free(&merge);
}

/* Each session's supervisor holds a shared lock on its worktree. */
static void check_unused(struct call *call, const char *path) {
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        call_fail(call, "a session or subagent is still running in %s: end it first", path);
}

static void release(struct call *call, const char *top, const char *path) {
    const char *name = strrchr(path, '/') + 1;
    AUTO_BUF struct buf loss = { 0 };
    AUTO_FREE char *title = xasprintf("Remove the worktree %s? This is lost:", name),
                   *branch = xasprintf("refs/heads/" WORKTREE_BRANCH, name);
    check_unused(call, path);
    if (!pairs_get(&call->arguments, "yes"))
        describe_loss(call, top, path, &loss);
    if (loss.len > 0)
        call_await_confirm(call, title, "Remove it", &loss);
    check_unused(call, path);
    /* A subagent's commit is only how its changes travel. Anyone else's is history. */
    AUTO_FREE char *own = GIT_TRY(call, top, "rev-list", "-1", branch, "--not", "HEAD");
    AUTO_FREE char *checked_out = GIT_TRY(call, path, "symbolic-ref", "HEAD");
    bool keeps =
        !is_empty(own) && !(has_prefix(name, WORKTREE_OF_SUBAGENT) && streq(checked_out, branch));
    worktree_forget(call, top, name, !keeps);
    if (keeps)
        buf_printf(&call->text, "The branch " WORKTREE_BRANCH " has commits, and stays.\n", name);
}

void worktree_manage(struct call *call) {
    AUTO_STRV struct strv words = { 0 };
    PAIRS_EACH (name, value, &call->arguments)
        if (streq(name, "arg"))
            strv_add(&words, value);
    AUTO_FREE char *top = worktree_top(call);
    if (words.len == 0 || (words.len == 1 && streq(words.item[0], "list"))) {
        list(call, top);
        return;
    }
    if (words.len != 2 || word_index(WORDS("apply", "remove"), words.item[0]) < 0)
        call_fail(call, USAGE);
    const char *name = words.item[1];
    AUTO_FREE char *path = path_join(pairs_text(&call->options, "directory"), name);
    if (strchr(name, '/') || *name == '.' || !is_worktree(path))
        call_fail(call, "there is no worktree \"%s\"; `kigi worktree list` shows them", name);
    if (streq(path, top))
        call_fail(call, "this is the worktree %s: do that in %s", name,
            pairs_text(&call->options, "identity"));
    git_require_writable(call, top);
    (streq(words.item[0], "apply") ? apply : release)(call, top, path);
}
