/*
 * kigi-discard: deletes one of kigi's worktrees, and git's record of it. That cannot be done in a
 * cell, whose guards hold git's pointer files in place. It runs no program and follows no link.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/role.h"

static struct chan *supervisor;

static int open_directory(int parent, const char *name) {
    return file_open(parent, name, O_RDONLY | O_DIRECTORY, 0, RESOLVE_NO_SYMLINKS);
}

/* The entry named last goes after the others, so that a removal that fails can be tried again. */
static bool remove_tree(int parent, const char *name, const char *last) {
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    int fd = open_directory(parent, name);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (directory == NULL)
        return false;
    fchmod(fd, 0700);
    int cause = 0;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (word_index(WORDS(".", "..", last), entry->d_name) < 0 &&
            !remove_tree(fd, entry->d_name, NULL))
            cause = errno;
    if (cause == 0 && last && !remove_tree(fd, last, NULL))
        cause = errno;
    closedir(directory);
    errno = cause;
    return cause == 0 && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

static bool points_back(int records, const char *name, const char *pointer) {
    AUTO_CLOSE int record = open_directory(records, name);
    AUTO_BUF struct buf text = { 0 };
    if (record < 0 || !file_read(record, "gitdir", PATH_MAX, &text))
        return false;
    buf_truncate(&text, strcspn(buf_text(&text), "\r\n"));
    return streq(buf_text(&text), pointer);
}

static void remove_record(int records, const char *worktree) {
    AUTO_FREE char *pointer = xasprintf("%s/.git", worktree);
    DIR *directory = records < 0 ? NULL : fdopendir(records);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] != '.' && points_back(records, entry->d_name, pointer) &&
            !remove_tree(records, entry->d_name, "gitdir"))
            fatal("cannot remove git's record of %s: %m", worktree);
}

static bool on_job(void *context, struct msg *msg) {
    const struct strv *arguments = msg_list(msg), *options = msg_list(msg);
    const char *directory = pairs_text(options, "directory"),
               *identity = pairs_text(options, "identity"), *name = "";
    /* A subagent names its own worktree, and the person the last of their words. */
    PAIRS_EACH (flag, value, arguments)
        name = streq(flag, pairs_get(arguments, "discard") ? "worktree" : "arg") ? value : name;
    AUTO_FREE char *usual = xasprintf("%s/.git/worktrees", identity),
                   *bare = xasprintf("%s/worktrees", identity),
                   *worktree = xasprintf("%s/%s", directory, name);
    int records = open_directory(AT_FDCWD, usual);
    if (records < 0)
        records = open_directory(AT_FDCWD, bare);
    /* By its descriptor, since a tool can rename what lies on the way. */
    AUTO_FREE char *held = records < 0 ? NULL : xasprintf("/proc/self/fd/%d", records);
    int all = open_directory(AT_FDCWD, directory);
    confine(&(struct confinement){ .readable = WORDS(NULL),
        .writable = WORDS(directory, held),
        .calls = "openat2 unlinkat fchmod" });
    if (*name == '\0' || *name == '.' || strchr(name, '/'))
        fatal("\"%s\" is not a worktree", name);
    if (!remove_tree(all, name, ".git"))
        fatal("cannot remove %s: %m", worktree);
    remove_record(records, worktree);
    AUTO_FREE char *text = xasprintf("Removed the worktree %s.\n", name);
    chan_send(supervisor, JOB_RESULT, NUM(0), BYTES(text, strlen(text)), TEXT(""), TEXT(""),
        BYTES("", 0));
    _exit(0);
}

int main(void) {
    static const struct route routes[] = { { SUP_JOB, ANY_STATE, on_job }, { 0 } };
    static const struct peer peer = { "the supervisor", routes };
    role_start("kigi-discard", SIGKILL);
    supervisor = chan_new(ROLE_FD, &peer, NULL, NULL);
    while (chan_wait(supervisor, -1))
        continue;
    return 1;
}
