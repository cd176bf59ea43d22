/* Each step reopens its directory through no symbolic link, and acts on one name in it. */
#include "worker/checkpoint/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define RESOLVE (RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH)

/* One path, as a step sees it. */
struct site {
    const struct change *change;
    int directory;
    const char *name;
};

struct step {
    bool (*applies)(const struct change *change);
    /* Returns what went wrong, or NULL. */
    const char *(*run)(const struct site *site);
    bool inside_out;
};

static const char *outcome(int result) {
    return result < 0 ? strerror(errno) : NULL;
}

static const char *set_mode(const struct site *site, unsigned mode) {
    AUTO_CLOSE int fd = file_open(site->directory, site->name, O_RDONLY | O_DIRECTORY, 0, RESOLVE);
    return outcome(fd < 0 ? -1 : fchmod(fd, mode));
}

static bool is_closed(const struct change *change) {
    return change->from.kind == KIND_DIRECTORY && (change->from.mode & S_IRWXU) != S_IRWXU;
}

static const char *open_up(const struct site *site) {
    return set_mode(site, site->change->from.mode | S_IRWXU);
}

static bool holds(const struct site *site, const struct buf *expected) {
    AUTO_BUF struct buf found = { 0 };
    if (site->change->from.kind == KIND_LINK) {
        ssize_t len =
            readlinkat(site->directory, site->name, buf_reserve(&found, PATH_MAX), PATH_MAX);
        buf_commit(&found, len < 0 ? 0 : (size_t)len);
    } else {
        AUTO_CLOSE int fd =
            file_open(site->directory, site->name, O_RDONLY | O_NONBLOCK, 0, RESOLVE);
        if (fd < 0 || !file_read_fd(fd, expected->len + 1, &found))
            return false;
    }
    return found.len == expected->len &&
        memcmp(buf_text(&found), buf_text(expected), found.len) == 0;
}

/* Only what an undo could bring back may go. Times cannot tell, since a writer can keep them. */
static const char *check_unchanged(const struct site *site) {
    const struct state *from = &site->change->from;
    AUTO_BUF struct buf copy = { 0 };
    bool copied = from->kind == KIND_FILE || from->kind == KIND_LINK;
    if (fstatat(site->directory, site->name, &(struct stat){ 0 }, AT_SYMLINK_NOFOLLOW) < 0)
        return NULL;
    if (copied && !store_get(&from->digest, &copy))
        return "the copy that would undo this is damaged";
    return copied && holds(site, &copy) ? NULL : "it was written during the rewind";
}

/* A file takes another's place in one rename, so it need not go first. */
static bool must_go(const struct change *change) {
    enum kind from = change->from.kind, to = change->to.kind;
    return from != KIND_ABSENT &&
        (to == KIND_ABSENT || (from == KIND_DIRECTORY) != (to == KIND_DIRECTORY));
}

static const char *remove_entry(const struct site *site) {
    const struct change *change = site->change;
    if (change->from.kind != KIND_DIRECTORY) {
        const char *fault = check_unchanged(site);
        return fault ? fault : outcome(unlinkat(site->directory, site->name, 0));
    }
    if (unlinkat(site->directory, site->name, AT_REMOVEDIR) == 0)
        return NULL;
    /* What stays in it has been named already. */
    const char *fault = errno == ENOTEMPTY && change->to.kind == KIND_ABSENT ? NULL : outcome(-1);
    if (is_closed(change))
        set_mode(site, change->from.mode);
    return fault;
}

static int write_aside(
    int directory, const char *name, const struct state *state, const struct buf *contents) {
    if (state->kind == KIND_LINK)
        return symlinkat(contents->data, directory, name);
    AUTO_CLOSE int fd = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 && file_write_fd(fd, contents->data, contents->len) ? fchmod(fd, state->mode)
                                                                       : -1;
}

static const char *replace(const struct site *site, const struct buf *contents) {
    AUTO_FREE char *aside = xasprintf(".kigi-%08x", arc4random());
    sigset_t all, before;
    sigfillset(&all);
    /* So that the end of the session leaves no half-written file behind. */
    sigprocmask(SIG_BLOCK, &all, &before);
    const char *fault = outcome(write_aside(site->directory, aside, &site->change->to, contents));
    if (fault == NULL)
        fault = check_unchanged(site);
    if (fault == NULL)
        fault = outcome(renameat(site->directory, aside, site->directory, site->name));
    if (fault)
        unlinkat(site->directory, aside, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return fault;
}

static bool must_come(const struct change *change) {
    return change->to.kind != KIND_ABSENT &&
        (change->to.kind != KIND_DIRECTORY || change->from.kind != KIND_DIRECTORY);
}

static const char *create_entry(const struct site *site) {
    AUTO_BUF struct buf contents = { 0 };
    if (site->change->to.kind == KIND_DIRECTORY)
        return outcome(mkdirat(site->directory, site->name, S_IRWXU));
    return store_get(&site->change->to.digest, &contents) ? replace(site, &contents)
                                                          : "its copy is damaged";
}

static bool needs_mode(const struct change *change) {
    return change->to.kind == KIND_DIRECTORY && (!change_is_passage(change) || is_closed(change));
}

static const char *close_up(const struct site *site) {
    return set_mode(site, site->change->to.mode);
}

static const struct step steps[] = {
    { is_closed, open_up, false },
    { must_go, remove_entry, true },
    { must_come, create_entry, false },
    { needs_mode, close_up, true },
};

static const char *take_step(const struct step *step, const struct change *change) {
    const char *slash = strrchr(change->path, '/');
    AUTO_FREE char *parent = slash ? xstrndup(change->path, (size_t)(slash - change->path)) : NULL;
    AUTO_CLOSE int directory =
        file_open(AT_FDCWD, parent ? parent : ".", O_PATH | O_DIRECTORY, 0, RESOLVE);
    return directory < 0
        ? outcome(-1)
        : step->run(&(struct site){ change, directory, slash ? slash + 1 : change->path });
}

size_t restore_changes(
    const struct job_context *cell, const struct changes *changes, struct strv *faults) {
    AUTO_FREE const char **fault = xcalloc(changes->len + 1, sizeof(*fault));
    size_t done = 0;
    /* A copy from when the sandbox showed more is no licence to write what it now denies. */
    for (size_t i = 0; i < changes->len; i++) {
        AUTO_FREE char *path = xasprintf("%s/%s", cell->workspace, changes->change[i].path);
        if (changes->change[i].to.kind != KIND_DIRECTORY && cell->is_denied(path))
            fault[i] = "the sandbox hides it";
    }
    for (const struct step *step = steps; step < steps + NITEMS(steps); step++) {
        for (size_t count = 0; count < changes->len; count++) {
            size_t i = step->inside_out ? changes->len - 1 - count : count;
            const struct change *change = &changes->change[i];
            if (!fault[i] && !change_excuse(change) && step->applies(change))
                fault[i] = take_step(step, change);
        }
    }
    for (size_t i = 0; i < changes->len; i++) {
        const struct change *change = &changes->change[i];
        struct buf line = { 0 };
        done += !fault[i] && !change_excuse(change) && change_is_edit(change);
        if (fault[i] == NULL || change_excuse(change))
            continue;
        change_add_path(&line, "", change->path);
        buf_printf(&line, ": %s", fault[i]);
        strv_adopt(faults, buf_take(&line));
    }
    return done;
}
