/* The project job: the repository's place and identity, and the files that configure kigi there. */
#include "worker/tools/project.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/tools/library/compose.h"
#include "worker/tools/path.h"

#define CONFIG_LIMIT (1U << 20)

static const struct {
    const char *name;
    const char *suffix; /* for a directory of files */
    const char *compat;
    bool of_plugins;
} sources[] = {
    { ".kigi/plugins", .of_plugins = true },
    { ".claude/plugins", .of_plugins = true },
    { ".kigi/personas", ".toml" },
    { ".kigi/roles", ".toml" },
    { ".kigi/config.toml" },
    { ".kigi/sandbox.toml" },
    { ".kigi/lsp.json" },
    { ".kigi/hooks", ".json" },
    /* Read even without claude.hooks, for their permission rules. */
    { ".claude/settings.json" },
    { ".claude/settings.local.json" },
    { ".cursor/hooks.json", NULL, "cursor.hooks" },
    { ".cursor/mcp.json", NULL, "cursor.mcps" },
    { ".mcp.json" },
};

static bool is_repository(const char *directory) {
    AUTO_FREE char *git = path_join(directory, ".git");
    AUTO_FREE char *head = path_join(git, "HEAD");
    struct stat info;
    return lstat(head, &info) == 0 || errno == ENOTDIR;
}

static char *find_root(const char *workspace) {
    AUTO_STRV struct strv levels = { 0 };
    path_descend("/", workspace, &levels);
    for (size_t i = levels.len; i-- > 0;)
        if (is_repository(levels.item[i]))
            return xstrdup(levels.item[i]);
    return xstrdup(workspace);
}

char *project_root(const struct call *call) {
    return find_root(call->cell->workspace);
}

static bool is_absent(const char *directory, const char *name) {
    AUTO_FREE char *path = path_join(directory, name);
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT;
}

static bool has_sources(const char *directory) {
    AUTO_STRV struct strv absent = { 0 }; /* most of them share a few folders */
    for (size_t i = 0; i < NITEMS(sources); i++) {
        AUTO_FREE char *top = xstrndup(sources[i].name, strcspn(sources[i].name, "/"));
        if (strv_has(&absent, top) || is_absent(directory, top))
            strv_add_once(&absent, top);
        else if (!is_absent(directory, sources[i].name))
            return true;
    }
    return false;
}

char *project_plain_root(const char *workspace) {
    AUTO_FREE char *root = find_root(workspace);
    AUTO_STRV struct strv levels = { 0 };
    path_descend(root, workspace, &levels);
    STRV_EACH (directory, &levels)
        if (has_sources(directory))
            return NULL;
    /* Below a .git that is a file, and so may point elsewhere, the error is another. */
    return is_absent(root, ".git/gitdir") ? xstrdup(root) : NULL;
}

/* The resolved path that one of git's pointer files holds after prefix, or NULL. */
static char *read_pointer(const char *directory, const char *name, const char *prefix) {
    AUTO_FREE char *path = path_join(directory, name);
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(AT_FDCWD, path, PATH_MAX, &text) || !has_prefix(buf_text(&text), prefix))
        return NULL;
    buf_truncate(&text, strcspn(buf_text(&text), "\r\n"));
    return path_resolve(buf_text(&text) + strlen(prefix), directory);
}

/*
 * Anyone can write a .git file that points at a trusted repository. It is believed only if that
 * repository, inside its own worktrees directory, points back.
 */
static char *find_identity(const char *root) {
    AUTO_FREE char *private = read_pointer(root, ".git", "gitdir: ");
    AUTO_FREE char *back = private ? read_pointer(private, "gitdir", "") : NULL;
    AUTO_FREE char *common = private ? read_pointer(private, "commondir", "") : NULL;
    AUTO_FREE char *expected = path_join(root, ".git");
    if (common == NULL || !streq(back, expected))
        return xstrdup(root);
    AUTO_FREE char *parent = path_parent(private);
    AUTO_FREE char *worktrees = path_join(common, "worktrees");
    if (!streq(parent, worktrees))
        return xstrdup(root);
    return has_suffix(common, "/.git") ? path_parent(common) : xstrdup(common);
}

bool project_is_users(const struct call *call, const char *directory, const char *name) {
    if (name[0] != '.')
        return false;
    AUTO_FREE char *kigi = path_join(directory, ".kigi");
    return path_same(directory, call->cell->home) ||
        (has_prefix(name, ".kigi/") && path_same(kigi, call->cell->kigi_home));
}

static const char *over_limit(size_t limit) {
    static char text[64];
    bool large = limit >= 1U << 20;
    snprintf(text, sizeof(text), "it is over the limit of %zu %s", limit >> (large ? 20 : 10),
        large ? "MiB" : "KiB");
    errno = EFBIG;
    return text;
}

const char *project_read(const struct call *call, const char *path, size_t limit, struct buf *out) {
    struct stat info;
    if (lstat(path, &info) < 0)
        return errno == ENOENT || errno == ENOTDIR ? "" : strerror(errno);
    AUTO_FREE char *real = path_resolve(path, "/");
    if (real && call->cell->is_denied(real))
        return "the sandbox denies it";
    if (real == NULL || stat(real, &info) < 0)
        return "it is a link to something absent or hidden";
    if (!S_ISREG(info.st_mode))
        return "it is not a regular file";
    if ((size_t)info.st_size > limit)
        return over_limit(limit);
    AUTO_CLOSE int fd = file_open(AT_FDCWD, real, O_RDONLY | O_NONBLOCK, 0, RESOLVE_NO_SYMLINKS);
    return fd >= 0 && file_read_fd(fd, limit, out) ? NULL : strerror(errno);
}

static void send_file(struct call *call, const char *path) {
    AUTO_BUF struct buf content = { 0 };
    const char *fault = project_read(call, path, CONFIG_LIMIT, &content);
    if (fault == NULL)
        chan_send(call->chan, JOB_FILE, TEXT(path), BUF(&content));
    else if (*fault && (has_suffix(path, "/.mcp.json") || has_suffix(path, "/.cursor/mcp.json")))
        call_notice(call, "the MCP servers of %s are left out: %s", path, fault);
    else if (*fault)
        call_fail(call, "cannot read %s: %s", path, fault);
}

/* Returns whether the level has plugins. */
static bool send_level(struct call *call, const char *directory) {
    bool has_plugins = false;
    for (size_t i = 0; i < NITEMS(sources); i++) {
        if (!call_compat(call, sources[i].compat) ||
            project_is_users(call, directory, sources[i].name))
            continue;
        AUTO_FREE char *path = path_join(directory, sources[i].name);
        AUTO_STRV struct strv files = { 0 };
        if (sources[i].of_plugins)
            has_plugins |= !is_absent(directory, sources[i].name);
        else if (sources[i].suffix == NULL)
            strv_add(&files, path);
        else if (!path_list(path, sources[i].suffix, &files) && errno != ENOENT && errno != ENOTDIR)
            call_fail(call, "cannot read %s: %m", path);
        STRV_EACH (file, &files)
            send_file(call, file);
    }
    return has_plugins;
}

void project_run(struct call *call) {
    const char *known = pairs_get(&call->arguments, "root");
    AUTO_FREE char *root = known ? xstrdup(known) : project_root(call);
    if (known == NULL) {
        AUTO_FREE char *identity = find_identity(root);
        chan_send(call->chan, JOB_FACT, TEXT("root"), TEXT(root));
        chan_send(call->chan, JOB_FACT, TEXT("identity"), TEXT(identity));
    }
    AUTO_STRV struct strv levels = { 0 };
    path_descend(root, call->cell->workspace, &levels);
    bool has_plugins = false;
    STRV_EACH (directory, &levels)
        has_plugins |= send_level(call, directory);
    if (has_plugins)
        compose_send_all(call, PLUGINS_OF_PROJECT);
}
