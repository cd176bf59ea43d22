#include "worker/memory/store.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/param.h>
#include <time.h>

#include "lib/confine.h"
#include "lib/file.h"
#include "lib/text.h"
#include "worker/memory/task.h"

#define SLUG_LIMIT 40
/* Eight digits are few enough to search for a path that shares them with another project. */
#define HASH_DIGITS 16

struct store store;
const char *const source_names[] = { "global", "workspace", "session", "archive" };

/* The identity is a directory that the supervisor names, and nothing that a repository says. */
static char *project_name(const char *identity) {
    char hash[HASH_TEXT_SIZE];
    AUTO_FREE char *slug = xstrndup(basename(identity), SLUG_LIMIT);
    for (char *letter = slug; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? (char)tolower(*letter) : '-';
    return xasprintf(
        "%s-%.*s", *slug ? slug : "root", HASH_DIGITS, hash_text(identity, strlen(identity), hash));
}

static void refuse_link(const char *path) {
    struct stat info;
    if (lstat(path, &info) == 0 && S_ISLNK(info.st_mode))
        task_fail(
            "%s is a symbolic link, which kigi will not follow; put a copy in its place", path);
}

void store_locate(void) {
    const char *given = pairs_text(&task.options, "kigi_home");
    AUTO_FREE char *home = realpath(given, NULL),
                   *name = project_name(pairs_text(&task.options, "identity"));
    if (home == NULL)
        task_fail("cannot use %s: %m", given);
    store.root = xasprintf("%s/memory", home);
    store.global = xasprintf("%s/MEMORY.md", store.root);
    store.project = xasprintf("%s/%s", store.root, name);
    refuse_link(store.root);
    refuse_link(store.global);
    refuse_link(store.project);
}

/* The descriptor stays open, so the lock lasts as long as the process. */
static void lock(const char *directory) {
    if (flock(open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC), LOCK_EX) < 0)
        task_fail("cannot lock %s: %m", directory);
}

void store_confine(enum slice slice) {
    static const char writing_calls[] =
        "openat2 open stat lstat statx pwrite64 ftruncate fsync fdatasync fcntl flock rename "
        "renameat unlink unlinkat rmdir mkdir mkdirat readlink readlinkat";
    AUTO_FREE char *part =
        xasprintf("%s/%s", store.project, slice == SLICE_INDEX ? "index" : "sessions");
    const char *writable = slice == SLICE_EVERYTHING ? store.root
        : slice == SLICE_PROJECT                     ? store.project
                                                     : part;
    refuse_link(writable);
    if (slice != SLICE_NOTHING && !file_make_directories(writable) && slice != SLICE_INDEX)
        task_fail("cannot create %s: %m", writable);
    if (slice > SLICE_INDEX)
        lock(slice == SLICE_EVERYTHING ? store.root : store.project);
    confine(&(struct confinement){ .readable = WORDS(store.global, store.project),
        .writable = WORDS(slice == SLICE_NOTHING ? NULL : writable),
        .calls = slice == SLICE_NOTHING ? "openat2" : writing_calls });
}

enum source store_source(const char *name) {
    return streq(name, "global")        ? SOURCE_GLOBAL
        : streq(name, "workspace")      ? SOURCE_WORKSPACE
        : has_prefix(name, "sessions/") ? SOURCE_SESSION
                                        : SOURCE_ARCHIVE;
}

char *store_resolve(const char *given) {
    const char *name = given;
    if (path_within(given, store.project) && !streq(given, store.project))
        name += strlen(store.project) + 1;
    if (streq(name, "global") || streq(name, store.global))
        return xstrdup("global");
    if (streq(name, "workspace") || streq(name, "MEMORY.md"))
        return xstrdup("workspace");
    if (fnmatch("sessions/*.md", name, FNM_PATHNAME | FNM_PERIOD) != 0 &&
        fnmatch("archive/*/*.md", name, FNM_PATHNAME | FNM_PERIOD) != 0)
        task_fail(
            "\"%s\" is no file of this project's memory: use global, workspace or sessions/NAME.md",
            given);
    return xstrdup(name);
}

char *store_path(const char *name) {
    if (streq(name, "global") || *name == '/')
        return xstrdup(*name == '/' ? name : store.global);
    return xasprintf("%s/%s", store.project, streq(name, "workspace") ? "MEMORY.md" : name);
}

void store_entries(const char *directory, const char *pattern, struct strv *names) {
    AUTO_FREE char *path = store_path(directory);
    AUTO_STRV struct strv found = { 0 };
    DIR *entries = opendir(path);
    if (entries == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0 && !strpbrk(entry->d_name, "\t\n"))
            strv_adopt(&found, xasprintf("%s/%s", directory, entry->d_name));
    closedir(entries);
    strv_sort(&found);
    strv_add_all(names, strv_items(&found));
}

void store_list(struct strv *names) {
    struct stat info;
    for (const char *const *name = WORDS("global", "workspace"); *name; name++)
        if (store_stat(*name, &info))
            strv_add(names, *name);
    store_entries("sessions", "*.md", names);
}

bool store_stat(const char *name, struct stat *info) {
    AUTO_FREE char *path = store_path(name);
    return lstat(path, info) == 0;
}

bool store_read(const char *name, struct buf *text) {
    AUTO_FREE char *path = store_path(name);
    AUTO_BUF struct buf raw = { 0 };
    AUTO_CLOSE int fd = file_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0, RESOLVE_NO_SYMLINKS);
    if (fd < 0 || !file_read_fd(fd, STORE_FILE_LIMIT, &raw))
        return false;
    if (raw.len > 0 && memchr(raw.data, '\0', raw.len)) {
        errno = EILSEQ;
        return false;
    }
    const char *rest =
        buf_text(&raw) + (has_prefix(buf_text(&raw), TEXT_BOM) ? strlen(TEXT_BOM) : 0);
    for (size_t len = 0; *rest; rest += len + (rest[len] == '\r'))
        buf_add(text, rest, len = strcspn(rest, "\r"));
    return true;
}

const char *store_fault(void) {
    return errno == EFBIG ? "it is over 4 MiB; split it"
        : errno == EILSEQ ? "it is not UTF-8 text; save it as that"
        : errno == ELOOP  ? "it is a symbolic link; put a copy in its place"
                          : strerror(errno);
}

void store_require(const char *name, struct buf *text) {
    AUTO_FREE char *path = store_path(name);
    if (!store_read(name, text) && errno != ENOENT)
        task_fail("cannot read %s: %s", path, store_fault());
}

void store_write(const char *name, const struct buf *text) {
    AUTO_FREE char *path = store_path(name);
    if (text->len > STORE_FILE_LIMIT)
        task_fail("%s would be over 4 MiB; shorten it first", path);
    if (!file_replace(path, buf_text(text), text->len))
        task_fail("cannot write %s: %m", path);
}

double store_age_days(const char *name, const struct stat *info) {
    struct tm date = { 0 };
    time_t written =
        strptime(basename(name), "%Y-%m-%d", &date) ? timegm(&date) + DAY_SECS : info->st_mtime;
    return MAX(difftime(time(NULL), written), 0) / DAY_SECS;
}

const char *store_now(void) {
    static char text[32];
    struct tm now = { 0 };
    gmtime_r(&(time_t){ time(NULL) }, &now);
    strftime(text, sizeof(text), "%FT%TZ", &now);
    return text;
}
