#include "supervisor/includes.h"

#define DEVICE_ID_LENGTH 12

/* The first three hold sockets and what other sessions read, and are never granted. */
static const char *const *const state_directories = WORDS("run", "sessions", "memory", "worktrees",
    "worktree_pool", "tasks", "logs", "debug", "crash", "memtrace", "trace-exports");

/* Each skill's name and then its text, as strings in a row. An empty one ends them. */
extern const char bundled[];
#define SKILL(name) \
    ".asciz \"" name "\"\n.incbin \"supervisor/skills/" name "/SKILL.md\"\n.byte 0\n"
__asm__(".pushsection .rodata\nbundled:\n" SKILL("help") SKILL("create-skill")
        SKILL("check-work") ".byte 0\n.popsection");

static struct strv sources;
static char device_id[HASH_TEXT_SIZE];
static char *ripgrep;

char *home_path(const char *name) {
    return xasprintf("%s/%s", launch.kigi_home, name);
}

/* A moved home may share the default home's sessions. No other link is followed. */
static bool is_forbidden_link(const char *name) {
    AUTO_FREE char *path = home_path(name), *usual = xasprintf("%s/.kigi/sessions", launch.home);
    struct stat link, target, shared;
    if (lstat(path, &link) < 0 || !S_ISLNK(link.st_mode))
        return false;
    return !streq(name, "sessions") || stat(path, &target) < 0 || lstat(usual, &shared) < 0 ||
        target.st_dev != shared.st_dev || target.st_ino != shared.st_ino;
}

char *home_state_directory(const char *name) {
    AUTO_FREE char *path = home_path(name);
    if (is_forbidden_link(name))
        errno = ELOOP;
    else if (file_make_directories(path))
        return xstrdup(path);
    return NULL;
}

char *home_preference_directory(void) {
    AUTO_FREE char *state = launch_xdg("XDG_STATE_HOME", ".local/state");
    return xasprintf("%s/kigi-sandbox-preference", state);
}

/* A random seed hides the machine's own id; that id tells apart machines that share a home. */
static void mint_device_id(void) {
    AUTO_FREE char *path = home_path("agent_id");
    AUTO_BUF struct buf seed = { 0 };
    if (!file_read(AT_FDCWD, path, 256, &seed)) {
        buf_printf(
            &seed, "%08x%08x%08x%08x\n", arc4random(), arc4random(), arc4random(), arc4random());
        file_replace(path, seed.data, seed.len);
    }
    char host[256] = "";
    gethostname(host, sizeof(host) - 1);
    buf_puts(&seed, host);
    file_read(AT_FDCWD, "/etc/machine-id", 256, &seed);
    hash_text(seed.data, seed.len, device_id)[DEVICE_ID_LENGTH] = '\0';
}

/* version.json holds the hashes of what was extracted, so that the person's edits are kept. */
static void extract_skill(const char *name, const char *text) {
    AUTO_FREE char *directory = xasprintf("%s/skills/%s", launch.kigi_home, name),
                   *skill = xasprintf("%s/SKILL.md", directory), *stamp = home_path("version.json");
    AUTO_BUF struct buf present = { 0 };
    AUTO_STRV struct strv extracted = { 0 };
    char hash[HASH_TEXT_SIZE];
    bool exists = file_read(AT_FDCWD, skill, 1 << 20, &present) || errno != ENOENT;
    if (streq(present.data, text))
        return;
    store_read(stamp, &extracted);
    if (exists && !strv_has(&extracted, hash_text(buf_text(&present), present.len, hash)))
        return;
    pairs_set(&extracted, "kigi", KIGI_VERSION);
    pairs_set(&extracted, name, hash_text(text, strlen(text), hash));
    if (file_make_directories(directory) && file_replace(skill, text, strlen(text)))
        store_write(stamp, &extracted);
}

static void settle_ripgrep(void) {
    AUTO_STRV struct strv places = { 0 };
    const char *path = launch_variable("PATH");
    strv_adopt(&places, home_path("vendor"));
    strv_split(&places, "/usr/bin:/usr/local/bin", ":");
    strv_split(&places, path ? path : "", ":");
    STRV_EACH (place, &places) {
        AUTO_FREE char *program = xasprintf("%s/rg", place);
        if (!ripgrep && place[0] == '/' && access(program, X_OK) == 0)
            ripgrep = xstrdup(program);
    }
}

void home_prepare(void) {
    /* Only what exists can be guarded. */
    AUTO_FREE char *preferences = home_preference_directory();
    file_make_directories(launch.kigi_home);
    file_make_directories(preferences);
    for (const char *const *name = state_directories; *name; name++)
        if (is_forbidden_link(*name))
            ui_notice(NOTICE_WARNING,
                "%s/%s is a symbolic link, which kigi will not follow; "
                "make it a directory",
                launch.kigi_home, *name);
    mint_device_id();
    for (const char *name = bundled, *text; *name; name = strchr(text, '\0') + 1)
        extract_skill(name, text = strchr(name, '\0') + 1);
    settle_ripgrep();
}

const char *home_device_id(void) {
    return device_id;
}

const char *home_ripgrep(void) {
    return ripgrep;
}

void home_note_source(const char *path) {
    if (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        strv_add_once(&sources, path);
}

static void add_paths(
    struct strv *list, const char *base, const char *const *names, bool if_present) {
    for (; *names; names++) {
        AUTO_FREE char *path = path_normal(*names, base, launch.home);
        if (!if_present || faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            strv_add_once(list, path);
    }
}

void home_seal(struct sandbox *sandbox) {
    AUTO_FREE char *caches = launch_xdg("XDG_CACHE_HOME", ".cache");
    AUTO_FREE char *preferences = home_preference_directory(), *vendor = home_path("vendor");
    sandbox->workspace = xstrdup(launch.workspace);
    sandbox->home = xstrdup(launch.home);
    sandbox->kigi_home = xstrdup(launch.kigi_home);
    sandbox->cache = xasprintf("%s/kigi", caches);

    add_paths(&sandbox->secret, launch.kigi_home,
        WORDS(".", "~/.kigi", preferences, "~/.local/state/kigi-sandbox-preference"), false);
    add_paths(&sandbox->secret, launch.kigi_home,
        WORDS("config.toml", "auth.json", "projects", "/etc/kigi/managed_config.toml"), true);
    add_paths(&sandbox->sealed, launch.programs,
        WORDS(".", "../../bin/kigi", "/etc/kigi", "~/.claude", "~/.claude.json", "~/.cursor",
            "~/.agents"),
        false);
    add_paths(&sandbox->sealed, launch.kigi_home,
        WORDS("hooks", "rules", "bin", "vendor", "vendor/rg"), true);
    add_paths(&sandbox->sealed, "/", strv_items(&sources), false);
    auth_shell_seal(sandbox);
    library_seal(sandbox);
    if (ripgrep && path_within(ripgrep, vendor))
        strv_add(&sandbox->read_only, vendor);
}

bool home_may_grant(const char *path) {
    for (const char *const *name = state_directories + 3; *name; name++) {
        AUTO_FREE char *subtree = home_path(*name);
        if (path_within(path, subtree))
            return !is_forbidden_link(*name);
    }
    AUTO_FREE char *preferences = home_preference_directory();
    return !path_within(path, launch.kigi_home) && !path_within(path, preferences);
}

bool home_withholds(const char *path) {
    AUTO_FREE char *memory = home_path("memory"), *real_memory = realpath(memory, NULL),
                   *real = realpath(path, NULL);
    if (!path_within(path, memory) && !(real && real_memory && path_within(real, real_memory)))
        return false;
    session_warn_once("%s is no longer granted: no tool may use kigi's memory", path);
    return true;
}
