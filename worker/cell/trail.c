/* Path resolution in the kernel's manner, one name at a time. */
#include "worker/cell/trail.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <unistd.h>

#include "lib/file.h"
#include "policy/glob.h"

#define LINK_LIMIT 40
#define KNOWN_LIMIT 64

/* Directories, each as lstat() described it. */
static struct known {
    char *path;
    struct stat info;
} known[KNOWN_LIMIT];
static size_t known_count;
static bool remembers;

void trail_remember(bool from_now_on) {
    while (known_count > 0)
        free(known[--known_count].path);
    remembers = from_now_on;
}

static bool describe(const char *path, struct stat *info) {
    for (size_t i = 0; i < known_count; i++)
        if (streq(known[i].path, path)) {
            *info = known[i].info;
            return true;
        }
    if (lstat(path, info) < 0)
        return false;
    if (remembers && S_ISDIR(info->st_mode) && known_count < KNOWN_LIMIT)
        known[known_count++] = (struct known){ xstrdup(path), *info };
    return true;
}

static void drop_last_name(struct buf *path) {
    const char *slash = strrchr(buf_text(path), '/');
    buf_truncate(path, slash ? (size_t)(slash - path->data) : 0);
}

/* Replaces the link at the end of done by its target, and returns what is then left to follow. */
static char *expand_link(struct buf *done, const char *rest) {
    AUTO_FREE char *target = path_read_link(buf_text(done));
    if (target == NULL)
        return NULL;
    if (target[0] == '/')
        buf_truncate(done, 0);
    else
        drop_last_name(done);
    return xasprintf("%s/%s", target, rest);
}

struct trail trail_follow(const char *base, const char *path) {
    struct trail trail = { .exists = true };
    struct buf done = { 0 };
    AUTO_FREE char *todo = path[0] == '/' ? xstrdup(path) : path_join(base, path);
    int links = 0;
    bool described = false; /* trail.info is that of done */
    for (const char *at = todo; *(at += strspn(at, "/"));) {
        size_t len = strcspn(at, "/"), before = done.len;
        const char *name = at;
        at += len;
        if (len == 1 && name[0] == '.')
            continue;
        if (len == 2 && has_prefix(name, "..") && trail.exists) {
            if (done.len > 0)
                strv_add(&trail.hops, done.data);
            drop_last_name(&done);
            described = false;
            continue;
        }
        buf_putc(&done, '/');
        buf_add(&done, name, len);
        described = false;
        if (!trail.exists)
            continue;
        bool present = describe(done.data, &trail.info);
        described = present && !S_ISLNK(trail.info.st_mode);
        if (described)
            continue;
        if (present)
            strv_add(&trail.hops, done.data);
        char *next = present && links++ < LINK_LIMIT ? expand_link(&done, at) : NULL;
        if (next) {
            free(todo);
            at = todo = next;
        } else {
            trail.exists = false;
            trail.found = before;
        }
    }
    if (done.len == 0)
        buf_putc(&done, '/');
    if (trail.exists || trail.found == 0)
        trail.found = trail.exists ? done.len : 1;
    AUTO_FREE char *existing = xstrndup(buf_text(&done), trail.found);
    if (!described && !describe(existing, &trail.info))
        trail.exists = false;
    trail.path = buf_take(&done);
    return trail;
}

void trail_free(struct trail *trail) {
    free(trail->path);
    strv_free(&trail->hops);
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_pattern(const char *text) {
    return strpbrk(text, PATH_WILDCARDS) != NULL;
}

char *path_read_link(const char *path) {
    char target[PATH_MAX];
    ssize_t len = readlink(path, target, sizeof(target));
    return len > 0 ? xstrndup(target, (size_t)len) : NULL;
}

int path_open(int directory, const char *path, int flags) {
    return file_open(directory, path, flags, 0, RESOLVE_NO_SYMLINKS);
}
