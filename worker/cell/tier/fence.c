/*
 * Landlock only adds rights, and each reaches all the way down. So a readable directory with
 * something closed below it is granted entry by entry, and a writable one cannot be had at all.
 */
#include "worker/cell/tier/fence.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/landlock.h"
#include "lib/log.h"
#include "policy/glob.h"
#include "worker/cell/plan.h"
#include "worker/cell/restrict.h"

#define READING (LANDLOCK_READ | LANDLOCK_ACCESS_FS_EXECUTE)
#define WITHOUT_NAMESPACES "without user namespaces, "
#define OR_FULL ", or allow user namespaces (see kigi doctor)"

static struct strv closed;   /* what no right may reach */
static struct strv unlisted; /* those of them whose entries' names are hidden too */

static void refuse_holder(const char *path, const char *directory) {
    if (plan_writes(directory))
        fatal(WITHOUT_NAMESPACES "%s cannot be writable, because it holds %s, which is "
                                 "kigi's own: work in and grant other directories" OR_FULL,
            plan_find(directory)->path, path);
}

static void refuse_holders(const struct strv *paths) {
    STRV_EACH (path, paths) {
        AUTO_FREE char *parent = path_parent(path);
        refuse_holder(path, parent);
        for (const struct place *at = plan.places; at < plan.places + plan.count; at++)
            if (at->granted && at->kind == PLACE_EMPTY && path_within(path, at->path) &&
                plan.sandbox.writes != WRITE_TEMP && strv_has(&plan.projects, at->path))
                fatal(WITHOUT_NAMESPACES
                    "%s cannot be writable, because it holds %s, which is kigi's "
                    "own: work in a project" OR_FULL,
                    at->path, path);
    }
}

/* A directory can be read around a path, but not around files that a pattern has yet to match. */
static void refuse_rules(const struct strv *rules, bool hides) {
    STRV_EACH (rule, rules) {
        AUTO_FREE char *head = xstrndup(rule, strcspn(rule, PATH_WILDCARDS));
        AUTO_FREE char *top = path_is_pattern(rule) ? path_parent(head) : xstrdup(rule);
        for (const struct place *at = plan.places; at < plan.places + plan.count; at++) {
            bool reached = at == plan_find(top) || glob_covers(rule, at->path) ||
                (path_is_pattern(rule) && glob_reaches_below(rule, at->path));
            if (reached &&
                (at->kind == PLACE_WRITE ||
                    (at->kind == PLACE_READ && hides && path_is_pattern(rule))))
                fatal(WITHOUT_NAMESPACES "the sandbox cannot %s %s within %s: "
                                         "remove that rule" OR_FULL,
                    hides ? "hide" : "protect", rule, at->path);
        }
    }
}

void fence_check_plan(void) {
    refuse_holders(&plan.secret);
    refuse_holders(&plan.sealed);
    refuse_rules(&plan.deny, true);
    refuse_rules(&plan.hidden, true);
    refuse_rules(&plan.protect, false);
    STRV_EACH (path, &plan.held) {
        AUTO_FREE char *parent = path_parent(path);
        refuse_holder(path, parent);
    }
    for (const char *const *path = WORDS("/tmp", "/var/tmp"); *path; path++)
        if (plan_shows(*path))
            fatal(WITHOUT_NAMESPACES "%s cannot be granted, because it holds other "
                                     "sessions' files: name a directory in it" OR_FULL,
                *path);
    for (const struct place *at = plan.places + 1; at < plan.places + plan.count; at++) {
        const struct place *above = plan_find_above(at->path);
        if (above->kind == PLACE_WRITE && at->kind != PLACE_WRITE)
            fatal(WITHOUT_NAMESPACES "%s cannot be writable apart from %s: grant less "
                                     "of it" OR_FULL,
                above->path, at->path);
    }
}

void fence_keeper(const char *session) {
    AUTO_FREE char *base = path_parent(session);
    int ruleset = restrict_changes(LANDLOCK_UNIX_CONNECT, true);
    landlock_allow(ruleset, session, RESTRICT_CHANGES);
    landlock_allow(ruleset, base, LANDLOCK_ACCESS_FS_REMOVE_DIR);
    /* For the other half of a terminal that a command has made. */
    landlock_allow(ruleset, "/dev/pts", LANDLOCK_ACCESS_FS_WRITE_FILE);
    landlock_enforce(ruleset);
}

static void close_path(const char *path) {
    struct stat info;
    strv_add(&closed, path);
    /* A root's secrets in /etc are no reason to break "ls /etc". */
    bool system = has_prefix(path, "/etc/") && strv_has(&plan.hidden, path);
    if (!system && (lstat(path, &info) < 0 || S_ISDIR(info.st_mode)))
        strv_add(&unlisted, path);
}

static bool holds_any(const char *directory, const struct strv *paths) {
    STRV_EACH (path, paths)
        if (path_within(path, directory) && !streq(path, directory))
            return true;
    return false;
}

static void allow_around_closed(int ruleset, const char *path) {
    AUTO_CLOSE int fd = strv_has(&closed, path) ? -1 : path_open(AT_FDCWD, path, O_PATH);
    if (fd < 0)
        return;
    if (!holds_any(path, &closed)) {
        landlock_allow_fd(ruleset, fd, READING);
        return;
    }
    if (!holds_any(path, &unlisted))
        landlock_allow_fd(ruleset, fd, LANDLOCK_ACCESS_FS_READ_DIR);
    DIR *directory = opendir(path);
    if (directory == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *below = path_join(path, entry->d_name);
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, ".."))
            allow_around_closed(ruleset, below);
    }
    closedir(directory);
}

static bool is_within_any(const char *path, const struct strv *directories) {
    STRV_EACH (directory, directories)
        if (path_within(path, directory))
            return true;
    return false;
}

void fence_reads(void) {
    const struct place *end = plan.places + plan.count;
    STRV_EACH (path, &plan.hidden)
        close_path(path);
    STRV_EACH (rule, &plan.deny)
        close_path(rule);
    for (const struct place *place = plan.places; place < end; place++)
        if (place->kind == PLACE_EMPTY)
            close_path(place->path);

    /* A layer that does not grant it stops files from moving between directories. */
    int ruleset = landlock_new(READING | LANDLOCK_ACCESS_FS_REFER, true);
    landlock_allow(ruleset, "/", LANDLOCK_ACCESS_FS_REFER);
    for (const struct place *place = plan.places; place < end; place++)
        if (!is_within_any(place->path, &plan.hidden) && !is_within_any(place->path, &plan.deny))
            allow_around_closed(ruleset, place->path);
    landlock_enforce(ruleset);
    strv_free(&closed);
    strv_free(&unlisted);
}

/* No process can trace one of an outer domain. */
void fence_command(void) {
    int ruleset = landlock_new(LANDLOCK_ACCESS_FS_REFER, false);
    landlock_allow(ruleset, "/", LANDLOCK_ACCESS_FS_REFER);
    landlock_enforce(ruleset);
}
