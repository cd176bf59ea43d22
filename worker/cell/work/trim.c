/*
 * A project's directory holds the files lock, whose time is that of its last use, and size. A
 * project goes whole, by a rename, since half of a package cache is worse than none.
 */
#include "worker/cell/work/trim.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/landlock.h"
#include "lib/log.h"
#include "worker/cell/trail.h"

#define STAMP "trimmed"
#define TRASH_SUFFIX ".trash"
#define INTERVAL_SECS 3600
#define DEPTH_LIMIT 200
#define NAME_LENGTH 32
#define NICENESS 5

struct project {
    char name[NAME_LENGTH + 1];
    time_t used;
    int64_t bytes;
};

static pid_t trimmer;

/* Returns the bytes that the tree takes or took. */
static int64_t walk(int parent, const char *name, bool remove, int depth) {
    struct stat info;
    if (fstatat(parent, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    int64_t bytes = (int64_t)info.st_blocks * 512;
    bool enter = S_ISDIR(info.st_mode) && depth < DEPTH_LIMIT;
    /* Go makes its directories read-only. */
    if (enter && remove && (info.st_mode & S_IRWXU) != S_IRWXU &&
        fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW) < 0)
        log_debug("cannot open up %s: %m", name);
    int fd = enter ? path_open(parent, name, O_RDONLY | O_DIRECTORY) : -1;
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            bytes += walk(fd, entry->d_name, remove, depth + 1);
    if (directory)
        closedir(directory);
    if (remove)
        unlinkat(parent, name, S_ISDIR(info.st_mode) ? AT_REMOVEDIR : 0);
    return bytes;
}

void trim_remove(int parent, const char *name) {
    walk(parent, name, true, 0);
}

static int open_in(int root, const char *project, const char *name, int flags) {
    AUTO_FREE char *path = path_join(project, name);
    return openat(root, path, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static int64_t recorded_bytes(int root, const char *project) {
    AUTO_CLOSE int fd = open_in(root, project, "size", O_RDONLY);
    AUTO_BUF struct buf text = { 0 };
    return file_read_fd(fd, 64, &text) ? strtoll(buf_text(&text), NULL, 10) : 0;
}

static bool discard(int root, const char *project) {
    AUTO_CLOSE int lock = open_in(root, project, "lock", O_RDWR | O_CREAT);
    AUTO_FREE char *trash = xasprintf("%s.%08x" TRASH_SUFFIX, project, arc4random());
    return flock(lock, LOCK_EX | LOCK_NB) == 0 && renameat(root, project, root, trash) == 0;
}

int trim_claim(const char *project, int64_t most) {
    AUTO_FREE char *stamp = path_clean("../" STAMP, project);
    if (recorded_bytes(AT_FDCWD, project) > most && discard(AT_FDCWD, project))
        unlink(stamp);
    mkdir(project, 0700);
    int lock = open_in(AT_FDCWD, project, "lock", O_RDWR | O_CREAT);
    if (flock(lock, LOCK_SH) < 0 || futimens(lock, NULL) < 0) {
        log_debug("cannot lock %s: %m", project);
    } else if (access(project, F_OK) < 0) {
        /* Another session's trimming took it while this one waited. */
        close(lock);
        return trim_claim(project, most);
    }
    return lock;
}

static struct project measure(int root, const char *name) {
    struct project project = { 0 };
    struct stat used = { 0 }, measured = { 0 };
    AUTO_CLOSE int lock = open_in(root, name, "lock", O_RDWR | O_CREAT);
    AUTO_CLOSE int size = open_in(root, name, "size", O_RDWR | O_CREAT);
    bool idle = flock(lock, LOCK_EX | LOCK_NB) == 0 && flock(lock, LOCK_UN) == 0;
    memcpy(project.name, name, NAME_LENGTH);
    fstat(lock, &used);
    fstat(size, &measured);
    project.used = used.st_mtime;
    if (measured.st_size > 0 && measured.st_mtime > used.st_mtime) {
        project.bytes = recorded_bytes(root, name);
        return project;
    }
    project.bytes = walk(root, name, false, 0);
    dprintf(size, "%19" PRId64 "\n", project.bytes);
    /* What is in use goes on growing, so that figure is dated as stale. */
    if (!idle)
        futimens(size, (struct timespec[]){ { 0 }, { 0 } });
    return project;
}

static int compare_use(const void *a, const void *b) {
    time_t first = ((const struct project *)a)->used, second = ((const struct project *)b)->used;
    return (first > second) - (first < second);
}

/* Only names that kigi gives count: the person may have chosen a root that holds other things. */
static void list_entries(int root, const char *pattern, struct strv *names) {
    struct dirent **entries = NULL;
    int count = scandirat(root, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        AUTO_FREE char *lock = path_join(name, "lock");
        if (strspn(name, "0123456789abcdef") == NAME_LENGTH &&
            fnmatch(pattern, name + NAME_LENGTH, 0) == 0 &&
            (*pattern || faccessat(root, lock, F_OK, 0) == 0))
            strv_add(names, name);
        free(entries[i]);
    }
    free(entries);
}

static void trim(int root, int64_t most) {
    AUTO_STRV struct strv names = { 0 }, trash = { 0 };
    list_entries(root, "", &names);
    AUTO_FREE struct project *projects = xcalloc(names.len + 1, sizeof(*projects));
    int64_t total = 0;
    for (size_t i = 0; i < names.len; i++) {
        projects[i] = measure(root, names.item[i]);
        total += projects[i].bytes;
    }
    qsort(projects, names.len, sizeof(*projects), compare_use);
    for (size_t i = 0; i < names.len && total > most; i++)
        if (discard(root, projects[i].name))
            total -= projects[i].bytes;
    list_entries(root, ".*" TRASH_SUFFIX, &trash);
    STRV_EACH (name, &trash)
        trim_remove(root, name);
    AUTO_CLOSE int stamp = open_in(root, ".", STAMP, O_WRONLY | O_CREAT);
    futimens(stamp, NULL);
}

void trim_start(const char *root, int64_t most) {
    AUTO_FREE char *stamp = path_join(root, STAMP);
    struct stat info;
    if ((stat(stamp, &info) == 0 && llabs(time(NULL) - info.st_mtime) < INTERVAL_SECS) ||
        (trimmer = fork()) != 0)
        return;
    closefrom(STDERR_FILENO + 1);
    int directory = path_open(AT_FDCWD, root, O_RDONLY | O_DIRECTORY);
    if (directory < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
        setpriority(PRIO_PROCESS, 0, NICENESS) < 0)
        _exit(1);
    int ruleset = landlock_new(LANDLOCK_ALL, true);
    landlock_allow_fd(ruleset, directory, LANDLOCK_ALL);
    landlock_enforce(ruleset);
    trim(directory, most);
    _exit(0);
}

void trim_stop(void) {

    if (trimmer > 0 && kill(trimmer, SIGKILL) == 0)
        waitpid(trimmer, NULL, 0);
    trimmer = 0;
}
