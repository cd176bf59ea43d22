#include "worker/tools/worktree/git.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/tools/path.h"
#include "worker/tools/process.h"

#define TIMEOUT_MS 600000
#define OUTPUT_LIMIT (256U << 20)
#define GITLINK "160000 "

static bool collect(void *streams, int stream, const char *data, size_t len) {
    struct buf *text = ((struct buf **)streams)[stream];
    buf_add(text, data, len);
    return text->len < OUTPUT_LIMIT;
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

static void require(struct call *call, const char *directory, const char *index,
    const char *const *words, struct buf *output) {
    AUTO_BUF struct buf errors = { 0 };
    if (git_run(call, directory, index, words, output, &errors) != 0)
        call_fail(call, "git %s failed in %s: %s", words[0], directory, buf_text(&errors));
}

void git_list(struct call *call, const char *directory, const char *index, const char *const *words,
    struct strv *items) {
    AUTO_BUF struct buf output = { 0 };
    require(call, directory, index, words, &output);
    for (size_t at = 0; at < output.len; at += strlen(output.data + at) + 1)
        strv_add(items, output.data + at);
}

char *git_require(
    struct call *call, const char *directory, const char *index, const char *const *words) {
    struct buf output = { 0 };
    require(call, directory, index, words, &output);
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

static void add_pathspec(struct buf *specs, const char *magic, const char *path) {
    buf_printf(specs, ":(%s)%s", magic, path);
    buf_putc(specs, '\0');
}

/* A file that the sandbox hides stays as the index has it. Returns whether there was none. */
static bool stage(struct call *call, const char *top, const char *index, const char *option,
    const struct buf *specs) {
    AUTO_BUF struct buf output = { 0 }, errors = { 0 };
    AUTO_FREE char *file = xasprintf("%s.paths", index);
    if (!file_replace(file, buf_text(specs), specs->len))
        call_fail(call, "cannot write %s: %m", file);
    int status = git_run(call, top, index,
        WORDS(
            "add", option, "--ignore-errors", "--pathspec-file-nul", "--pathspec-from-file", file),
        &output, &errors);
    unlink(file);
    if (status != 0 && status != 1)
        call_fail(call, "git add failed in %s: %s", top, buf_text(&errors));
    return status == 0;
}

static bool has_entries(const char *top, const char *name) {
    AUTO_FREE char *path = path_join(top, name);
    DIR *directory = opendir(path);
    size_t count = 0;
    while (directory && count < 3 && readdir(directory))
        count++;
    if (directory)
        closedir(directory);
    return count == 3;
}

/* Git would record only a commit's name for them. Returns whether any of them holds a file. */
static bool exclude_repositories(struct call *call, const char *top, struct buf *specs) {
    AUTO_STRV struct strv untracked = { 0 }, tracked = { 0 }, found = { 0 };
    git_list(
        call, top, NULL, WORDS("ls-files", "-z", "--others", "--exclude-standard"), &untracked);
    git_list(call, top, NULL, WORDS("ls-files", "-z", "--stage"), &tracked);
    STRV_EACH (path, &untracked)
        if (has_suffix(path, "/"))
            strv_adopt(&found, xstrndup(path, strlen(path) - 1));
    STRV_EACH (entry, &tracked)
        if (has_prefix(entry, GITLINK) && strchr(entry, '\t'))
            strv_add(&found, strchr(entry, '\t') + 1);
    bool filled = false;
    STRV_EACH (path, &found) {
        add_pathspec(specs, "literal,exclude", path);
        filled |= has_entries(top, path);
    }
    return filled;
}

/* A file that has only come to be ignored must not pass for deleted. */
static bool stage_ignored(struct call *call, const char *top, const char *index, const char *base) {
    AUTO_STRV struct strv missing = { 0 };
    AUTO_BUF struct buf specs = { 0 };
    git_list(call, top, index,
        WORDS("diff-index", "-z", "--cached", "--name-only", "--diff-filter=D", base, "--"),
        &missing);
    STRV_EACH (name, &missing) {
        AUTO_FREE char *path = path_join(top, name), *parent = path_parent(path),
                       *real = realpath(parent, NULL);
        struct stat info;
        if (streq(real, parent) && lstat(path, &info) == 0 && !S_ISDIR(info.st_mode))
            add_pathspec(&specs, "literal", name);
    }
    return specs.len == 0 || stage(call, top, index, "--force", &specs);
}

char *git_snapshot(struct call *call, const char *top, const char *also, bool *whole) {
    AUTO_FREE char *index = copy_index(call, top);
    AUTO_BUF struct buf specs = { 0 };
    add_pathspec(&specs, "top", "");
    *whole = !exclude_repositories(call, top, &specs);
    *whole &= stage(call, top, index, "--all", &specs);
    *whole &= also == NULL || stage_ignored(call, top, index, also);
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
