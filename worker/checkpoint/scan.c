/* The whole tree is listed before any file is read, so that one over a limit is refused quickly. */
#include "worker/checkpoint/scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "lib/log.h"
#include "worker/cell/plan.h"
#include "worker/checkpoint/ignore.h"
#include "worker/checkpoint/stamp.h"
#include "worker/checkpoint/tree.h"

#define ENTRY_LIMIT 500000
#define DEFAULT_FILE_MIB 16
#define DEFAULT_STORE_MIB 4096
#define NOTABLE_MIB 200
#define PATH_LIMIT (PATH_MAX - NAME_MAX - 2)
#define REMEDY "list what is bulky in .gitignore"

static const char *const *const repositories = WORDS(".git", ".hg", ".jj", ".svn");

struct node {
    char *name;
    struct state state;
    struct stamp stamp;
    bool stored;
    struct node *children;
    size_t count;
};

struct scan {
    const struct job_context *cell;
    struct buf path; /* absolute, of the entry at hand */
    struct buf contents;
    struct stat kigi_home, sessions;
    int64_t file_limit, byte_limit, entries, bytes, fresh_bytes;
};

/* How a directory's entries are judged. */
struct setting {
    struct ignore *ignore;
    const struct digest *also;
    bool ignored;
};

static size_t enter(struct scan *scan, const struct node *node) {
    size_t len = scan->path.len;
    buf_putc(&scan->path, '/');
    buf_puts(&scan->path, node->name);
    return len;
}

static int open_entry(const struct scan *scan, int flags) {
    return file_open(AT_FDCWD, scan->path.len ? scan->path.data : "/",
        flags | O_RDONLY | O_NONBLOCK | O_NOCTTY, 0, RESOLVE_NO_SYMLINKS);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

/* What the cell has there: the host's files, some of them, or something of its own. */
static enum place_kind place_here(const struct scan *scan) {
    enum place_kind kind =
        scan->cell->enabled ? plan_find(scan->path.len ? scan->path.data : "/")->kind : PLACE_WRITE;
    return kind == PLACE_READ ? PLACE_WRITE : kind;
}

static enum kind classify(const struct scan *scan, const struct stat *info) {
    if (S_ISREG(info->st_mode))
        return info->st_size > scan->file_limit ? KIND_LARGE : KIND_FILE;
    if (!S_ISDIR(info->st_mode))
        return S_ISLNK(info->st_mode) ? KIND_LINK : KIND_SPECIAL;
    enum place_kind place = place_here(scan);
    if (place != PLACE_WRITE && place != PLACE_EMPTY)
        return KIND_HIDDEN;
    /* With the sandbox off, nothing else hides kigi's own files. */
    return is_same_file(info, &scan->kigi_home) || is_same_file(info, &scan->sessions) ||
            scan->path.len > PATH_LIMIT || scan->cell->is_denied(scan->path.data)
        ? KIND_HIDDEN
        : KIND_DIRECTORY;
}

static void count_file(struct scan *scan, struct node *node) {
    node->stored = stamp_find(&node->stamp, &node->state.digest);
    scan->fresh_bytes += node->stored ? 0 : node->stamp.size;
    if ((scan->bytes += node->stamp.size) > scan->byte_limit)
        fatal("the workspace holds over %jd MiB: " REMEDY ", or raise checkpoints.max_store_mb",
            scan->byte_limit >> 20);
}

static bool is_ignored(const struct scan *scan, const struct setting *setting, bool is_directory) {
    return setting->ignored || ignore_matches(setting->ignore, scan->path.data, is_directory);
}

static void look_at(struct scan *scan, int directory, struct node *node,
    const struct setting *setting, const struct tree *also) {
    struct stat info;
    if (fstatat(directory, node->name, &info, AT_SYMLINK_NOFOLLOW) < 0) {
        node->state.kind = errno == ENOENT ? KIND_ABSENT : KIND_HIDDEN;
        return;
    }
    if (node->name[0] == '.' && word_index(repositories, node->name) >= 0) {
        node->state.kind = KIND_IGNORED;
        return;
    }
    if (is_ignored(scan, setting, S_ISDIR(info.st_mode))) {
        const struct state *earlier = tree_find(also, node->name);
        node->state.kind = KIND_IGNORED;
        if (earlier == NULL || kind_excuse(earlier->kind))
            return;
    }
    node->stamp = stamp_of(&info);
    node->state.kind = classify(scan, &info);
    if (node->state.kind == KIND_FILE || node->state.kind == KIND_DIRECTORY)
        node->state.mode = info.st_mode & ALLPERMS;
    if (node->state.kind == KIND_FILE)
        count_file(scan, node);
    if (node->state.kind == KIND_LARGE)
        digest_of((int64_t[]){ node->stamp.size, node->stamp.modified_ns }, 2 * sizeof(int64_t),
            &node->state.digest);
}

static int compare_nodes(const void *a, const void *b) {
    return strcmp(((const struct node *)a)->name, ((const struct node *)b)->name);
}

/* A listing that was cut short would make the rest look new to a rewind, which deletes those. */
static void read_names(struct scan *scan, DIR *listing, struct node *node, struct ignore *ignore) {
    for (const struct dirent *entry; errno = 0, (entry = readdir(listing));) {
        if (streq(entry->d_name, ".") || streq(entry->d_name, ".."))
            continue;
        if (++scan->entries > ENTRY_LIMIT)
            fatal("the workspace has over %d files: " REMEDY, ENTRY_LIMIT);
        if ((node->count & (node->count - 1)) == 0)
            node->children = xreallocarray(node->children, node->count * 2 + 1, sizeof(*node));
        node->children[node->count++] = (struct node){ xstrdup(entry->d_name) };
        if (streq(entry->d_name, ".gitignore"))
            ignore_read(ignore, dirfd(listing), entry->d_name);
    }
    if (errno != 0 && errno != ENOENT)
        fatal("cannot list %s: %m", scan->path.data);
    if (node->count > 1)
        qsort(node->children, node->count, sizeof(*node), compare_nodes);
}

static void list_directory(struct scan *scan, struct node *node, struct setting setting) {
    AUTO_IGNORE struct ignore ignore = { setting.ignore, scan->path.len };
    AUTO_TREE struct tree also = { 0 };
    int fd = open_entry(scan, O_DIRECTORY);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (listing == NULL) {
        node->state = (struct state){ errno == ENOENT ? KIND_ABSENT : KIND_HIDDEN };
        return;
    }
    read_names(scan, listing, node, &ignore);
    setting.ignore = ignore.count ? &ignore : setting.ignore;
    if (setting.also)
        tree_load(&also, setting.also);
    for (size_t i = 0; i < node->count; i++) {
        size_t len = enter(scan, &node->children[i]);
        look_at(scan, fd, &node->children[i], &setting, &also);
        buf_truncate(&scan->path, len);
    }
    closedir(listing);

    for (size_t i = 0; i < node->count; i++) {
        struct node *child = &node->children[i];
        if (child->state.kind != KIND_DIRECTORY)
            continue;
        const struct state *earlier = tree_find(&also, child->name);
        size_t len = enter(scan, child);
        list_directory(scan, child,
            (struct setting){ setting.ignore,
                earlier && earlier->kind == KIND_DIRECTORY ? &earlier->digest : NULL,
                earlier && is_ignored(scan, &setting, true) });
        buf_truncate(&scan->path, len);
    }
}

static bool read_contents(struct scan *scan, enum kind kind) {
    scan->contents.len = 0;
    if (kind == KIND_LINK) {
        ssize_t len = readlink(scan->path.data, buf_reserve(&scan->contents, PATH_MAX), PATH_MAX);
        buf_commit(&scan->contents, len < 0 ? 0 : (size_t)len);
        return len > 0;
    }
    AUTO_CLOSE int fd = open_entry(scan, 0);
    return fd >= 0 && file_read_fd(fd, (size_t)scan->file_limit, &scan->contents);
}

static void store_contents(struct scan *scan, struct node *node) {
    if (place_here(scan) != PLACE_WRITE || scan->cell->is_denied(scan->path.data))
        node->state = (struct state){ KIND_HIDDEN };
    else if (read_contents(scan, node->state.kind))
        store_put(scan->contents.data, scan->contents.len, &node->state.digest);
    else
        node->state = (struct state){ errno == ENOENT ? KIND_ABSENT : KIND_HIDDEN };
}

/* Frees the directory's entries as it goes. */
static void store_directory_node(struct scan *scan, struct node *node) {
    AUTO_BUF struct buf text = { 0 };
    /* As in the home, whose dot-entries a rewind under a wider sandbox would take for new. */
    if (place_here(scan) != PLACE_WRITE)
        tree_add(&text, TREE_UNSEEN, &(struct state){ KIND_HIDDEN });
    for (size_t i = 0; i < node->count; i++) {
        struct node *child = &node->children[i];
        const struct state *state = &child->state;
        size_t len = enter(scan, child);
        if (state->kind == KIND_DIRECTORY)
            store_directory_node(scan, child);
        else if (state->kind == KIND_LINK || (state->kind == KIND_FILE && !child->stored))
            store_contents(scan, child);
        if (state->kind == KIND_FILE)
            stamp_note(&child->stamp, &state->digest);
        if (state->kind != KIND_ABSENT)
            tree_add(&text, child->name, state);
        buf_truncate(&scan->path, len);
        free(child->name);
    }
    free(node->children);
    store_put(buf_text(&text), text.len, &node->state.digest);
}

/* The journal needs the same disk more. */
static void check_room(int64_t bytes) {
    struct statvfs disk;
    if (fstatvfs(store_directory(), &disk) == 0 && disk.f_blocks > 0 &&
        (uint64_t)bytes > disk.f_bavail * disk.f_frsize / 2)
        fatal("%jd MiB would fill over half of the free space of the kigi home: make room, "
              "or " REMEDY,
            bytes >> 20);
}

int64_t scan_store_limit(const struct call *call) {
    return pairs_num(&call->options, "checkpoints.max_store_mb", DEFAULT_STORE_MIB) << 20;
}

void scan_workspace(const struct call *call, const struct digest *also, struct digest *root) {
    const char *workspace = call->cell->workspace;
    struct scan scan = { call->cell, .byte_limit = scan_store_limit(call) / 2,
        .file_limit = pairs_num(&call->options, "checkpoints.max_file_mb", DEFAULT_FILE_MIB)
            << 20 };
    struct node top = { .state.kind = KIND_DIRECTORY };
    struct ignore *above = ignore_read_above(workspace);
    buf_puts(&scan.path, streq(workspace, "/") ? "" : workspace);
    stat(call->cell->kigi_home, &scan.kigi_home);
    fstatat(store_directory(), "../..", &scan.sessions, 0);
    stamp_begin();
    list_directory(&scan, &top, (struct setting){ above, also });
    if (top.state.kind != KIND_DIRECTORY)
        fatal("cannot list %s: %m", workspace);
    check_room(scan.fresh_bytes);
    AUTO_FREE char *notice = xasprintf(
        "copying %jd MiB for a checkpoint, which changes wait for", scan.fresh_bytes >> 20);
    if (scan.fresh_bytes >> 20 >= NOTABLE_MIB)
        chan_send(call->chan, JOB_NOTICE, TEXT(notice));
    store_directory_node(&scan, &top);
    *root = top.state.digest;
    store_commit(root);
    stamp_end();
    ignore_free_chain(above);
    buf_free(&scan.path);
    buf_free(&scan.contents);
}
