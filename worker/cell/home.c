/* The allowlist from which the home directory is rebuilt. */
#include "worker/cell/home.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/file.h"
#include "worker/cell/account.h"
#include "worker/cell/identity.h"
#include "worker/cell/plan.h"

#define FIRST_PERSON_UID 1000
#define ANY_OWNER ((uid_t)-1)

static const char *const toolchains[] = { ".asdf", ".bun/bin", ".conda/envs", ".deno/bin",
    ".dotnet", ".elan", ".fnm", ".gem/ruby", ".ghcup", ".goenv", ".jdks", ".jenv", ".juliaup",
    ".linuxbrew", ".local/bin", ".local/include", ".local/lib", ".local/pipx/venvs",
    ".local/share/fnm", ".local/share/gem/ruby", ".local/share/mise", ".local/share/pipx/venvs",
    ".local/share/uv/python", ".local/share/uv/tools", ".local/share/virtualenvs", ".nix-profile",
    ".nodenv", ".npm-global", ".nvm", ".opam", ".pyenv", ".rbenv", ".rustup", ".rvm", ".sdkman",
    ".terminfo", ".tool-versions", ".virtualenvs", ".volta", ".config/git/attributes",
    ".config/git/ignore", "/home/linuxbrew/.linuxbrew", NULL };

/* Where these are links into a visible directory, as with a dotfiles repository, that is masked. */
static const char *const key_stores[] = { ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker",
    ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".password-store", NULL };

static const struct cache {
    const char *name;     /* in the project's cache directory */
    const char *usual;    /* in the home */
    const char *variable; /* moves it */
    const char *kept;     /* a part of the real one that stays visible */
} caches[] = {
    { "xdg", ".cache", "XDG_CACHE_HOME" },
    { "npm", ".npm", "npm_config_cache" },
    { "pnpm", ".local/share/pnpm/store" },
    { "yarn", ".yarn/berry" },
    { "bun", ".bun/install/cache" },
    { "cargo", ".cargo", "CARGO_HOME", "bin" },
    { "go", "go/pkg" },
    { "gradle", ".gradle", "GRADLE_USER_HOME" },
    { "maven", ".m2" },
    { "nuget", ".nuget" },
};

/* Once the home has been listed. Every listing holds ".". */
static struct strv dot_entries;

static void hide_directory(const char *path, uid_t owner) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    if (trail.exists && S_ISDIR(trail.info.st_mode) &&
        (owner == ANY_OWNER || trail.info.st_uid == owner) && !streq(trail.path, "/") &&
        plan_shows(trail.path))
        plan_put(trail.path, PLACE_EMPTY, NULL);
}

void home_hide_others(void) {
    if (plan.sandbox.reads != READ_BUT_SECRETS)
        return;
    hide_directory("/home", ANY_OWNER);
    hide_directory("/root", ANY_OWNER);
    /* Users from a directory service are not in the file, but their homes lie side by side. */
    AUTO_FREE char *parent = path_parent(plan.home);
    if (word_index(WORDS("home", "homes", "users", "Users", "u"), path_name(parent)) >= 0)
        hide_directory(parent, ANY_OWNER);

    /* With HOME moved elsewhere, the person's usual home is hidden like anyone's. */
    for (const struct user *user = account_users(); user; user = user->next)
        if (user->id >= FIRST_PERSON_UID && user->home[0] == '/' && plan_shows(user->home))
            hide_directory(user->home, user->id);
}

static void hide_link_target(const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    if (trail.exists && !path_within(plan.sandbox.workspace, trail.path) &&
        !(plan_find(trail.path)->granted && streq(plan_find(trail.path)->path, trail.path)))
        strv_add(&plan.hidden, trail.path);
}

static bool is_planned(const char *path, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (streq(plan.places[i].path, path))
            return true;
    return false;
}

static void put_ordinary_entries(enum place_kind kind) {
    DIR *home = opendir(plan.home);
    if (home == NULL)
        return;
    size_t earlier = plan.count;
    for (const struct dirent *entry; (entry = readdir(home));) {
        const char *name = entry->d_name;
        bool ordinary = name[0] != '.' && !streq(name, "snap");
        if (name[0] == '.')
            strv_add(&dot_entries, name);
        if (!ordinary && word_index(key_stores, name) < 0)
            continue;
        AUTO_FREE char *path = path_join(plan.home, name);
        AUTO_FREE char *target = path_read_link(path);
        if (!ordinary && target)
            hide_link_target(path);
        else if (ordinary && entry->d_type != DT_SOCK && !is_planned(path, earlier))
            plan_append(path, target ? PLACE_LINK : kind, target);
    }
    closedir(home);
}

bool home_lacks(const char *path) {
    const char *inside = path_relative(path, plan.home);
    size_t len = strcspn(inside, "/");
    STRV_EACH (name, &dot_entries)
        if (strncmp(name, inside, len) == 0 && name[len] == '\0')
            return false;
    return inside[0] == '.' && dot_entries.len > 0;
}

static void put_toolchains(void) {
    AUTO_CLOSE int home = open(plan.home, O_PATH | O_CLOEXEC);
    for (const char *const *path = toolchains; *path; path++)
        if (!home_lacks(*path) && faccessat(home, *path, F_OK, 0) == 0)
            plan_show(plan.home, *path);
    AUTO_STRV struct strv directories = { 0 };
    strv_split(&directories, pairs_text(&plan.environment, "PATH"), ":");
    STRV_EACH (directory, &directories)
        if (directory[0] == '/')
            plan_show("/", directory);
}

static void put_cache(const struct cache *cache, const char *root) {
    const char *moved = cache->variable ? pairs_get(&plan.environment, cache->variable) : NULL;
    AUTO_FREE char *path = path_join(plan.home, cache->usual);
    if (moved && moved[0] == '/') {
        AUTO_TRAIL struct trail trail = trail_follow("/", moved);
        if (plan_writes(trail.path))
            return;
        if (trail.exists && !plan_untrusted_link(&trail) && plan_shows(trail.path) &&
            !path_within(plan.sandbox.workspace, trail.path))
            xreplace(&path, trail.path);
        pairs_set(&plan.environment, cache->variable, path);
    }
    const struct place *place = plan_find(path);
    if (place->kind == PLACE_WRITE || place->kind == PLACE_LINK || streq(place->path, path))
        return;
    AUTO_FREE char *source = path_join(root, cache->name);
    plan_append(path, PLACE_CACHE, source);
    if (cache->kept)
        plan_show(path, cache->kept);
}

static void put_caches(void) {
    const struct sandbox *sandbox = &plan.sandbox;
    if (sandbox->cache == NULL || sandbox->inspect_only || sandbox->writes != WRITE_WORKSPACE)
        return;
    AUTO_TRAIL struct trail root = trail_follow("/", sandbox->cache);
    if (plan_untrusted_link(&root) || path_within(root.path, plan.kigi_home) ||
        !file_make_directories(root.path))
        return;
    for (size_t i = 0; i < NITEMS(caches); i++)
        put_cache(&caches[i], root.path);
}

void home_rebuild(void) {
    const struct place *place = plan_find(plan.home);
    /* The innermost grant that holds the home decides what its ordinary entries allow. */
    const struct place *grant = NULL;
    for (const struct place *at = plan.places; at < plan.places + plan.count; at++)
        if (at->granted && path_within(plan.home, at->path) &&
            (grant == NULL || path_within(at->path, grant->path)))
            grant = at;
    enum place_kind kind = grant ? grant->kind : PLACE_READ;
    bool visible = grant || plan.sandbox.reads == READ_BUT_SECRETS;
    bool special =
        streq(plan.home, "/") || (place->kind == PLACE_PRIVATE && streq(place->path, plan.home));

    identity_load();
    if (plan.sandbox.reads == READ_BUT_KIGI) {
        if (!plan_shows(plan.home) && !special && access(plan.home, F_OK) == 0)
            plan_put(plan.home, plan.places[0].kind, NULL);
        put_toolchains();
        return;
    }
    if (special || access(plan.home, F_OK) < 0)
        return;
    plan_put(plan.home, PLACE_EMPTY, NULL);
    identity_put();
    if (visible)
        put_ordinary_entries(kind);
    if (plan.sandbox.reads == READ_BUT_SECRETS) {
        put_caches();
        put_toolchains();
    }
}
