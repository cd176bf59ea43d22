#include "worker/cell/withhold.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/log.h"
#include "policy/glob.h"
#include "worker/cell/plan.h"
#include "worker/tools/library/shelf.h"
#include "worker/tools/library/walk.h"

#define TEXT_LIMIT (1U << 20)
#define SHORTEST_SECRET 8
#define SECRET_WORDS "*@(key|token|secret|password|authorization)*"

/* A job is a fork of the keeper, and so has these. A command is not. */
static struct held {
    struct held *next;
    char *path;
    struct stat info;
    struct buf text;
} * held;

/* Returns the resolved path if it is now hidden. The workspace has its own rules. */
static char *hide(const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    const struct place *place = plan_find(trail.path);
    if (!trail.exists || !S_ISREG(trail.info.st_mode) || plan.sandbox.reads == READ_BUT_KIGI ||
        (place->granted && streq(place->path, trail.path)))
        return NULL;
    STRV_EACH (project, &plan.projects)
        if (path_within(trail.path, project) && !path_within(plan.home, project) &&
            !path_within(trail.path, plan.kigi_home))
            return NULL;
    strv_add_once(&plan.hidden, trail.path);
    return xstrdup(trail.path);
}

void withhold_env(const char *directory) {
    AUTO_FREE char *path = path_join(directory, ".env");
    if (access(path, F_OK) == 0)
        free(hide(path));
}

static bool is_named_secret(const char *text, const char *pattern) {
    return fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* The keeper parses no JSON: it only looks at what stands between quotation marks. */
static bool holds_token(const struct buf *text) {
    AUTO_STRV struct strv parts = { 0 };
    strv_split(&parts, buf_text(text), "\"");
    for (size_t i = 0; i < parts.len; i++) {
        const char *part = parts.item[i];
        if (strlen(part) >= SHORTEST_SECRET && !strstr(part, "${") &&
            (is_named_secret(part, SECRET_WORDS "=?*") || is_named_secret(part, "*://*:*@*") ||
                (i >= 2 && is_named_secret(parts.item[i - 2], SECRET_WORDS))))
            return true;
    }
    return false;
}

static bool has_own_data(void) {
    AUTO_FREE char *data = shelf_plugin_data("");
    STRV_EACH (path, &plan.sandbox.read_write)
        if (path_within(path, data))
            return true;
    return false;
}

/* Claude Code keeps a plugin in NAME/VERSION. */
static bool is_plugins_own_cell(const char *root) {
    AUTO_FREE char *parent = path_parent(root), *data = shelf_plugin_data(path_name(root)),
                   *versioned = shelf_plugin_data(path_name(parent));
    return strv_has(&plan.sandbox.read_write, data) ||
        strv_has(&plan.sandbox.read_write, versioned);
}

void withhold_of_plugin(const char *root) {
    AUTO_FREE char *path = path_join(root, ".mcp.json");
    struct held file = { held };
    if (is_plugins_own_cell(root))
        return;
    withhold_env(root);
    if (stat(path, &file.info) == 0 && file_read(AT_FDCWD, path, TEXT_LIMIT, &file.text) &&
        holds_token(&file.text) && (file.path = hide(path)))
        *(held = xcalloc(1, sizeof(*held))) = file;
    else
        buf_free(&file.text);
}

/* A home that is rebuilt does not show them, so this matters only under a wider grant. */
void withhold_plugin_data(void) {
    AUTO_FREE char *data = shelf_plugin_data(""), *real = path_resolve(data, "/");
    AUTO_STRV struct strv others = { 0 };
    if (real == NULL || !plan_shows(real) || !plan_guards_projects())
        return;
    if (plan_writes(real))
        file_make_directories(real);
    if (has_own_data())
        walk_children(data, &others);
    else if (access(data, F_OK) == 0)
        strv_add(&others, data);
    STRV_EACH (path, &others)
        if (!strv_has(&plan.sandbox.read_write, path))
            strv_add(&plan.sandbox.secret, path);
}

static void hide_denied(const char *directory) {
    FTS *tree = fts_open((char *const *)WORDS(directory), FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (tree == NULL)
        fatal("cannot read %s: %m", directory);
    for (FTSENT *entry; (entry = fts_read(tree));)
        STRV_EACH (rule, &plan.deny)
            if (entry->fts_info != FTS_SL && glob_covers(rule, entry->fts_path)) {
                strv_add_once(&plan.hidden, entry->fts_path);
                fts_set(tree, entry, FTS_SKIP);
            }
    fts_close(tree);
}

static void rebase(char **path, const char *from, const char *to) {
    if (!path_within(*path, from))
        return;
    AUTO_FREE char *old = *path;
    *path = xasprintf("%s%s", to, old + strlen(from));
}

void withhold_in_copy(const char *original, const char *copy) {
    if (plan.deny.len > 0)
        hide_denied(original);
    for (size_t i = 0; i < plan.hidden.len; i++)
        rebase(&plan.hidden.item[i], original, copy);
    for (struct held *file = held; file; file = file->next)
        rebase(&file->path, original, copy);
}

const struct buf *withhold_text(const char *path) {
    struct stat now;
    /* A mask has the size and the time of its file. */
    for (const struct held *file = held; file; file = file->next)
        if (streq(file->path, path) && stat(path, &now) == 0 && now.st_size == file->info.st_size &&
            now.st_mtim.tv_sec == file->info.st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == file->info.st_mtim.tv_nsec)
            return &file->text;
    return NULL;
}
