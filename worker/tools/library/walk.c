#include "worker/tools/library/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/buf.h"
#include "worker/cell/trail.h"
#include "worker/tools/path.h"

#define DEPTH_LIMIT 5
#define VISIT_LIMIT 10000

bool walk_is_markdown(const char *path) {
    const char *suffix = strrchr(path, '.');
    return suffix && strcasecmp(suffix, ".md") == 0;
}

/*
 * Where the walk is. Every launch waits for it, so a path is looked up from the nearest open
 * directory, and copied only if it is kept.
 */
struct spot {
    struct buf *path;
    int directory;
    size_t inner; /* where the part of path below that directory begins */
};

static const char *inner_path(const struct spot *spot) {
    return buf_text(spot->path) + spot->inner;
}

/* Replaces what follows the first len bytes of the path with a name below those. */
static void step_to(const struct spot *spot, size_t len, const char *name) {
    buf_truncate(spot->path, len);
    if (!streq(buf_text(spot->path), "/"))
        buf_putc(spot->path, '/');
    buf_puts(spot->path, name);
}

/* Fills in info for what the path leads to, and notes a link. */
static bool look(struct walk *walk, const struct spot *spot, struct stat *info) {
    if (++walk->visited > VISIT_LIMIT ||
        fstatat(spot->directory, inner_path(spot), info, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (S_ISLNK(info->st_mode)) {
        strv_add(&walk->links, buf_text(spot->path));
        fstatat(spot->directory, inner_path(spot), info, 0);
    }
    return true;
}

/* As look(), but cheaper, for a caller that needs no more than that. */
static bool is_present(struct walk *walk, const struct spot *spot) {
    if (++walk->visited > VISIT_LIMIT)
        return false;
    if (readlinkat(spot->directory, inner_path(spot), &(char){ 0 }, 1) < 0)
        return errno == EINVAL;
    strv_add(&walk->links, buf_text(spot->path));
    return true;
}

static void add_file(struct walk *walk, const struct spot *spot) {
    const char *path = buf_text(spot->path);
    strv_add(&walk->files, path);
    if (walk->skills && walk->beside) {
        step_to(spot, (size_t)(path_name(path) - path) - 1, walk->beside);
        if (faccessat(spot->directory, inner_path(spot), F_OK, AT_EACCESS) == 0)
            strv_adopt(&walk->accompanied, path_parent(buf_text(spot->path)));
    }
}

static bool add_skill(struct walk *walk, const struct spot *spot) {
    size_t len = spot->path->len;
    for (const char *const *name = WORDS("SKILL.md", "skill.md", "Skill.md", "SKILL.MD"); *name;
         name++) {
        step_to(spot, len, *name);
        if (is_present(walk, spot)) {
            add_file(walk, spot);
            return true;
        }
    }
    buf_truncate(spot->path, len);
    return false;
}

static int is_wanted(const struct dirent *entry) {
    return entry->d_name[0] != '.' &&
        word_index(WORDS("node_modules", "README.md"), entry->d_name) < 0;
}

/* type is what its directory said of it, which spares most entries a system call. */
static void descend(struct walk *walk, const struct spot *spot, unsigned char type, int depth) {
    struct stat info = { .st_mode = DTTOIF(type) };
    if (type == DT_DIR || type == DT_REG ? ++walk->visited > VISIT_LIMIT : !look(walk, spot, &info))
        return;
    if (!S_ISDIR(info.st_mode)) {
        if (walk_is_markdown(buf_text(spot->path)) && (depth == 0 || !walk->skills))
            add_file(walk, spot);
        return;
    }
    if ((walk->skills && add_skill(walk, spot)) || depth == DEPTH_LIMIT)
        return;
    AUTO_CLOSE int fd = openat(spot->directory, inner_path(spot), O_PATH | O_CLOEXEC);
    struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, is_wanted, alphasort);
    size_t len = spot->path->len;
    struct spot below = { spot->path, fd, len + !streq(buf_text(spot->path), "/") };
    for (int i = 0; i < count; i++) {
        step_to(&below, len, entries[i]->d_name);
        if (!walk->skills || entries[i]->d_type != DT_REG)
            descend(walk, &below, entries[i]->d_type, depth + 1);
        free(entries[i]);
    }
    free(entries);
}

bool walk_add(struct walk *walk, const char *path) {
    AUTO_BUF struct buf whole = { 0 };
    buf_puts(&whole, path);
    descend(walk, &(struct spot){ &whole, AT_FDCWD, 0 }, DT_UNKNOWN, 0);
    return walk->visited <= VISIT_LIMIT;
}

void walk_free(struct walk *walk) {
    strv_free(&walk->files);
    strv_free(&walk->links);
    strv_free(&walk->accompanied);
}

void walk_children(const char *directory, struct strv *children) {
    DIR *stream = opendir(directory);
    if (stream == NULL)
        return;
    AUTO_STRV struct strv found = { 0 };
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG)
            strv_adopt(&found, path_join(directory, entry->d_name));
    closedir(stream);
    strv_sort(&found);
    strv_add_all(children, strv_items(&found));
}
