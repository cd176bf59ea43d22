#include "worker/tools/worktree/git.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/tools/process.h"

#define TIMEOUT_MS 600000
#define OUTPUT_LIMIT (1U << 20)

static bool collect(void *streams, int stream, const char *data, size_t len) {
    struct buf *text = ((struct buf **)streams)[stream];
    if (text->len < OUTPUT_LIMIT)
        buf_add(text, data, len);
    return true;
}

int git_run(struct call *call, const char *directory, const char *index, const char *const *words,
    struct buf *output, struct buf *errors) {
    AUTO_FREE char *program = process_find(call, "git");
    AUTO_STRV struct strv argv = { 0 }, environment = { 0 };
    strv_add_all(&argv,
        WORDS("git", "-C", directory, "-c", "core.hooksPath=/dev/null", "-c",
            "core.fsmonitor=false", "-c", "core.splitIndex=false", "-c", "submodule.recurse=false",
            "-c", "core.safecrlf=false", "-c", "user.name=kigi", "-c",
            "user.email=kigi@localhost"));
    strv_add_all(&argv, words);
    strv_add_all(&environment, call->cell->environment);
    if (index)
        strv_adopt(&environment, xasprintf("GIT_INDEX_FILE=%s", index));
    struct process git = {
        .program = program,
        .argv = strv_items(&argv),
        .environment = strv_items(&environment),
        .errors_apart = true,
        .timeout_ms = TIMEOUT_MS,
        .read = collect,
        .context = (struct buf *[]){ output, errors },
    };
    call->may_have_written = true;
    process_run(call, &git);
    buf_truncate(output, output->len - has_suffix(buf_text(output), "\n"));
    buf_truncate(errors, errors->len - has_suffix(buf_text(errors), "\n"));
    return git.ending == ENDED_EXIT ? git.code : -1;
}

char *git_require(
    struct call *call, const char *directory, const char *index, const char *const *words) {
    AUTO_BUF struct buf output = { 0 }, errors = { 0 };
    if (git_run(call, directory, index, words, &output, &errors) != 0)
        call_fail(call, "git %s failed in %s: %s", words[0], directory, buf_text(&errors));
    return buf_take(&output);
}

char *git_try(struct call *call, const char *directory, const char *const *words) {
    AUTO_BUF struct buf output = { 0 }, errors = { 0 };
    return git_run(call, directory, NULL, words, &output, &errors) == 0 ? buf_take(&output) : NULL;
}

/* The copy keeps the index's time, by which git tells the entries that it cannot trust. */
static char *copy_index(struct call *call, const char *top) {
    AUTO_FREE char *real =
        GIT(call, top, "rev-parse", "--path-format=absolute", "--git-path", "index");
    char *copy = xasprintf("%s/index.%08x", call->cell->output_directory, arc4random());
    AUTO_BUF struct buf contents = { 0 };
    struct stat info;
    if (stat(real, &info) == 0 &&
        (!file_read(AT_FDCWD, real, SSIZE_MAX, &contents) ||
            !file_replace(copy, contents.data, contents.len) ||
            utimensat(AT_FDCWD, copy, (struct timespec[]){ info.st_atim, info.st_mtim }, 0) < 0))
        call_fail(call, "cannot copy %s: %m", real);
    return copy;
}

char *git_snapshot(struct call *call, const char *top, const char *also, bool *whole) {
    AUTO_FREE char *index = copy_index(call, top);
    AUTO_BUF struct buf output = { 0 }, errors = { 0 };
    /* A file that the sandbox hides stays as the index has it. */
    int status = git_run(call, top, index, WORDS("add", "-A", "--ignore-errors"), &output, &errors);
    if (status != 0 && status != 1)
        call_fail(call, "git add failed in %s: %s", top, buf_text(&errors));
    *whole = status == 0;
    AUTO_FREE char *tree = git_require(call, top, index, WORDS("write-tree"));
    unlink(index);
    return GIT(call, top, "commit-tree", "--no-gpg-sign", "-m", "Uncommitted work", tree, "-p",
        "HEAD", also ? "-p" : NULL, also);
}

bool git_same_files(struct call *call, const char *top, const char *one, const char *other) {
    AUTO_FREE char *same = GIT_TRY(call, top, "diff-tree", "-r", "--quiet", one, other);
    return same != NULL;
}

char *git_obstacle(struct call *call, const char *top) {
    AUTO_FREE char *objects =
        GIT(call, top, "rev-parse", "--path-format=absolute", "--git-path", "objects");
    AUTO_FREE char *grant = NULL;
    char *reason = NULL;
    return call->cell->blocks(objects, true, &reason, &grant) ? reason : NULL;
}

void git_require_writable(struct call *call, const char *top) {
    AUTO_FREE char *obstacle = git_obstacle(call, top);
    if (obstacle)
        call_fail(call, "a worktree needs the repository, and the sandbox blocks %s", obstacle);
}
