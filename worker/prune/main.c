/*
 * kigi-prune: removes the sessions that have gone unused for longer than the administrator allows.
 */
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/confine.h"
#include "lib/log.h"
#include "lib/role.h"

#define JOURNAL "journal.jsonl"
#define CHECKPOINTS ".checkpoints.1"
#define SESSION_NAME "[0-9a-f]*-*-*-*-*[0-9a-f]"
#define DAY_SECS 86400
#define NICENESS 10

static time_t cutoff;

static int open_directory(int parent, const char *name) {
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Does nothing unless name is a directory, so no link is ever followed. */
static void each_entry(
    int parent, const char *name, void (*visit)(int directory, const char *name)) {
    int fd = open_directory(parent, name);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (directory == NULL) {
        cleanup_fd(&fd);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            visit(fd, entry->d_name);
    closedir(directory);
}

static void remove_tree(int parent, const char *name) {
    if (unlinkat(parent, name, 0) == 0)
        return;
    each_entry(parent, name, remove_tree);
    if (unlinkat(parent, name, AT_REMOVEDIR) < 0)
        log_debug("cannot remove %s: %m", name);
}

static void remove_unless_journal(int session, const char *name) {
    if (!streq(name, JOURNAL))
        remove_tree(session, name);
}

/* A session that is only just being made has a directory and no journal. */
static bool is_expired(int session) {
    struct stat info;
    return (fstatat(session, JOURNAL, &info, AT_SYMLINK_NOFOLLOW) == 0 ||
               fstat(session, &info) == 0) &&
        info.st_mtime < cutoff;
}

static void prune_session(int project, const char *name) {
    AUTO_CLOSE int session =
        fnmatch(SESSION_NAME, name, 0) == 0 ? open_directory(project, name) : -1;
    if (session < 0 || !is_expired(session))
        return;
    /* A live session holds this lock. NFS grants it only on a file that is open for writing. */
    int journal = openat(session, JOURNAL, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool unused = journal < 0 ? faccessat(session, JOURNAL, F_OK, 0) < 0
                              : flock(journal, LOCK_EX | LOCK_NB) == 0 && is_expired(session);
    if (unused) {
        /* The journal goes last, so that an interrupted removal is still seen to be old. */
        each_entry(session, ".", remove_unless_journal);
        unlinkat(session, JOURNAL, 0);
        log_debug("removed session %s", name);
    }
    cleanup_fd(&journal);
    if (unused) {
        unlinkat(project, name, AT_REMOVEDIR);
        /* The search indexes hold its words, and are built again when needed. */
        remove_tree(project, ".index");
    }
}

static void prune_project(int sessions, const char *name) {
    AUTO_CLOSE int project = open_directory(sessions, name);
    struct stat info;
    each_entry(sessions, name, prune_session);
    /* Checkpoints that are in use are pruned as they are taken. */
    if (fstatat(project, CHECKPOINTS, &info, AT_SYMLINK_NOFOLLOW) == 0 && info.st_mtime < cutoff)
        remove_tree(project, CHECKPOINTS);
}

static bool on_prune(void *context, struct msg *msg) {
    const char *path = msg_text(msg);
    cutoff = time(NULL) - msg_num(msg) * DAY_SECS;
    AUTO_CLOSE int sessions = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (nice(NICENESS) < 0)
        log_debug("nice: %m");
    confine(&(struct confinement){
        .readable = WORDS(path), .writable = WORDS(path), .calls = "unlinkat flock" });
    each_entry(sessions, ".", prune_project);
    _exit(0);
}

int main(void) {
    static const struct route routes[] = { { SUP_PRUNE, ANY_STATE, on_prune }, { 0 } };
    static const struct peer peer = { "the supervisor", routes };
    role_start("kigi-prune", SIGKILL);
    struct chan *supervisor = chan_new(ROLE_FD, &peer, NULL, NULL);
    while (chan_wait(supervisor, -1))
        continue;
    return 1;
}
