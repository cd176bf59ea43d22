#include "worker/sessions/shelf.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"

#define OPEN_DIRECTORIES 16

void shelf_entries(const char *directory, struct strv *paths) {
    DIR *listing = opendir(directory);
    if (listing == NULL && errno != ENOENT)
        fatal("cannot read %s: %m", directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN))
            strv_adopt(paths, xasprintf("%s/%s", directory, entry->d_name));
    if (listing)
        closedir(listing);
}

bool shelf_is_session(const char *directory, struct stat *journal) {
    AUTO_FREE char *path = xasprintf("%s/" JOURNAL_NAME, directory);
    return lstat(path, journal) == 0 && S_ISREG(journal->st_mode);
}

void shelf_add(struct shelf *shelf, const char *place) {
    AUTO_STRV struct strv paths = { 0 };
    shelf_entries(place, &paths);
    shelf->session =
        xreallocarray(shelf->session, shelf->len + paths.len + 1, sizeof(*shelf->session));
    STRV_EACH (path, &paths) {
        struct stored *stored = &shelf->session[shelf->len];
        if (!shelf_is_session(path, &stored->journal))
            continue;
        stored->directory = xstrdup(path);
        stored->id = strrchr(stored->directory, '/') + 1;
        shelf->len++;
    }
}

static int latest_first(const void *one, const void *other) {
    const struct timespec *a = &((const struct stored *)one)->journal.st_mtim,
                          *b = &((const struct stored *)other)->journal.st_mtim;
    if (a->tv_sec != b->tv_sec)
        return a->tv_sec < b->tv_sec ? 1 : -1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

void shelf_sort(struct shelf *shelf) {
    if (shelf->len > 1)
        qsort(shelf->session, shelf->len, sizeof(*shelf->session), latest_first);
}

void shelf_free(struct shelf *shelf) {
    while (shelf->len > 0)
        free(shelf->session[--shelf->len].directory);
    free(shelf->session);
    shelf->session = NULL;
}

char *shelf_find(const struct strv *places, const char *id) {
    AUTO_FREE char *name = xstrdup(id);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (*name == '\0' || name[strspn(name, "0123456789abcdef-")])
        fatal("\"%s\" is not a session id; kigi sessions list shows them", id);
    STRV_EACH (place, places) {
        char *directory = xasprintf("%s/%s", place, name);
        if (shelf_is_session(directory, &(struct stat){ 0 }))
            return directory;
        free(directory);
    }
    fatal("there is no session %s here; kigi sessions list --all shows every directory's", id);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *where) {
    return remove(path);
}

static void remove_tree(const char *path) {
    if (nftw(path, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0 &&
        errno != ENOENT)
        fatal("cannot remove %s: %m", path);
}

void shelf_delete(const char *directory) {
    const char *id = strrchr(directory, '/') + 1;
    AUTO_FREE char *journal = xasprintf("%s/" JOURNAL_NAME, directory);
    AUTO_FREE char *indexes = xasprintf("%.*s" INDEX_DIRECTORY, (int)(id - directory), directory);
    int lock = open(journal, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0 || unlink(journal) < 0)
        fatal("cannot delete session %s: %s", id,
            errno == EWOULDBLOCK ? "another kigi is using it" : strerror(errno));
    /* On NFS, a file that is open stays under another name. */
    close(lock);
    remove_tree(directory);
    remove_tree(indexes);

    AUTO_FREE char *place = xstrndup(directory, (size_t)(id - directory));
    AUTO_FREE char *checkpoints = xasprintf("%s" CHECKPOINT_DIRECTORY, place);
    AUTO_STRV struct strv others = { 0 };
    shelf_entries(place, &others);
    if (others.len == 0)
        remove_tree(checkpoints);
}

/* A record that is half written goes along, and the supervisor drops it. */
static void renew_header(const char *parent, const char *child, struct buf *text) {
    AUTO_BUF struct buf out = { 0 };
    const char *old = buf_text(text), *end = strchr(old, '\n'), *cwd = strstr(old, ",\"cwd\":");
    /* A header that this kigi does not know stays, for the supervisor to refuse. */
    if (!has_prefix(old, "{\"version\":1,") || end == NULL || cwd == NULL || cwd > end)
        return;
    buf_printf(&out, "{\"version\":1,\"id\":\"%s\",\"parent\":\"%s\",\"created\":%jd",
        strrchr(child, '/') + 1, strrchr(parent, '/') + 1, (intmax_t)time(NULL));
    buf_add(&out, cwd, text->len - (size_t)(cwd - old));
    buf_truncate(text, 0);
    buf_add(text, out.data, out.len);
}

void shelf_copy(const char *parent, const char *child) {
    /* The journal comes last, since it is what makes a directory a session. */
    for (const char *const *name = WORDS("sandbox.json", "plan.md", TITLE_NAME, JOURNAL_NAME);
         *name; name++) {
        AUTO_FREE char *from = xasprintf("%s/%s", parent, *name),
                       *to = xasprintf("%s/%s", child, *name);
        AUTO_BUF struct buf text = { 0 };
        if (!file_read(AT_FDCWD, from, FILE_LARGEST, &text)) {
            if (errno != ENOENT)
                fatal("cannot read %s: %m", from);
            continue;
        }
        if (streq(*name, JOURNAL_NAME))
            renew_header(parent, child, &text);
        if (!file_replace(to, text.data, text.len))
            fatal("cannot write %s: %m", to);
    }
}
