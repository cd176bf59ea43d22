/* Joining, resolving and listing paths. */
#include "worker/tools/path.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/buf.h"

#define LINK_LIMIT 40

char *path_join(const char *directory, const char *name) {
    size_t len = streq(directory, "/") ? 0 : strlen(directory), size = strlen(name) + 1;
    char *path = xreallocarray(NULL, len + 1 + size, 1);
    *(char *)mempcpy(path, directory, len) = '/';
    memcpy(path + len + 1, name, size);
    return path;
}

char *path_parent(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash != path ? xstrndup(path, (size_t)(slash - path)) : xstrdup("/");
}

const char *path_relative(const char *path, const char *directory) {
    if (streq(path, directory))
        return ".";
    if (streq(directory, "/"))
        return path + 1;
    return path_within(path, directory) ? path + strlen(directory) + 1 : path;
}

static void drop_last_name(struct buf *path) {
    const char *slash = strrchr(buf_text(path), '/');
    buf_truncate(path, slash ? (size_t)(slash - path->data) : 0);
}

/*
 * Extends resolved, in which the root is "". Without links, follows none. Returns an errno value.
 */
static int follow(struct buf *resolved, const char *path, int *links) {
    AUTO_STRV struct strv names = { 0 };
    strv_split(&names, path, "/");
    if (path[0] == '/')
        buf_truncate(resolved, 0);
    STRV_EACH (name, &names) {
        if (streq(name, ".."))
            drop_last_name(resolved);
        if (streq(name, "..") || streq(name, "."))
            continue;
        buf_printf(resolved, "/%s", name);
        if (links == NULL)
            continue;
        char target[PATH_MAX] = "";
        ssize_t len = readlink(resolved->data, target, sizeof(target) - 1);
        if (len < 0 && errno == ENAMETOOLONG)
            return errno;
        if (len < 0)
            continue;
        drop_last_name(resolved);
        int error = ++*links > LINK_LIMIT ? ELOOP : follow(resolved, target, links);
        if (error)
            return error;
    }
    return 0;
}

char *path_resolve(const char *path, const char *base) {
    AUTO_BUF struct buf resolved = { 0 };
    int links = 0;
    buf_puts(&resolved, streq(base, "/") ? "" : base);
    int error = strlen(path) >= PATH_MAX ? ENAMETOOLONG : follow(&resolved, path, &links);
    if (error) {
        errno = error;
        return NULL;
    }
    return resolved.len ? buf_take(&resolved) : xstrdup("/");
}

char *path_clean(const char *path, const char *base) {
    AUTO_BUF struct buf clean = { 0 };
    follow(&clean, base, NULL);
    follow(&clean, path, NULL);
    return clean.len ? buf_take(&clean) : xstrdup("/");
}

bool path_same(const char *one, const char *other) {
    struct stat a, b;
    return one && other && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
        a.st_ino == b.st_ino;
}

bool path_list(const char *directory, const char *suffix, struct strv *paths) {
    DIR *stream = opendir(directory);
    if (stream == NULL)
        return false;
    AUTO_STRV struct strv found = { 0 };
    for (const struct dirent *entry; (entry = readdir(stream));) {
        size_t len = strlen(entry->d_name), suffix_len = strlen(suffix);
        if (entry->d_name[0] != '.' && len > suffix_len &&
            strcasecmp(entry->d_name + len - suffix_len, suffix) == 0)
            strv_adopt(&found, path_join(directory, entry->d_name));
    }
    closedir(stream);
    strv_sort(&found);
    strv_add_all(paths, strv_items(&found));
    return true;
}

void path_descend(const char *top, const char *bottom, struct strv *levels) {
    if (!streq(bottom, top) && !streq(bottom, "/")) {
        AUTO_FREE char *parent = path_parent(bottom);
        path_descend(top, parent, levels);
    }
    strv_add(levels, bottom);
}
