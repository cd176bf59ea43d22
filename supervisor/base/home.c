#include "supervisor/includes.h"

#define DEVICE_ID_LENGTH 12

/* The first three hold sockets and what other sessions read, and are never granted. */
static const char *const *const state_directories = WORDS("run", "sessions", "memory", "worktrees",
    "worktree_pool", "tasks", "logs", "debug", "crash", "memtrace", "trace-exports");

/* Each skill's name and then its text, as strings in a row. An empty one ends them. */
extern const char bundled[];
#define SKILL(name) ".asciz \"" name "\"\n" EMBED("supervisor/skills/" name "/SKILL.md")
__asm__(EMBEDDED("bundled", SKILL("help") SKILL("create-skill") SKILL("check-work")));

static struct strv sources;
char home_device_id[HASH_TEXT_SIZE], *home_ripgrep;

/* A moved home may share the default home's sessions. No other link is followed. */
static bool is_forbidden_link(const char *name) {
    struct stat link, target, shared;
    if (lstat(home_path(name), &link) < 0 || !S_ISLNK(link.st_mode))
        return false;
    return !streq(name, "sessions") || stat(home_path(name), &target) < 0 ||
        lstat(temp_path("~/.kigi/sessions", "/"), &shared) < 0 || target.st_dev != shared.st_dev ||
        target.st_ino != shared.st_ino;
}

const char *home_state_directory(const char *name) {
    if (!is_forbidden_link(name))
        return file_make_directories(home_path(name)) ? home_path(name) : NULL;
    errno = ELOOP;
    return NULL;
}

int home_open_directory(const char *name) {
    int fd = open(launch.kigi_home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    STRV_EACH (level, temp_split(name, "/")) {
        AUTO_CLOSE int parent = fd;
        if (parent < 0 || (mkdirat(parent, level, 0700) < 0 && errno != EEXIST))
            return -1;
        fd = openat(parent, level, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    }
    return fd;
}

const char *home_preference_directory(void) {
    return temp_path("kigi-sandbox-preference", launch_xdg("XDG_STATE_HOME", ".local/state"));
}

/* A random seed hides the machine's own id; that id tells apart machines that share a home. */
static void mint_device_id(void) {
    struct buf *seed = temp_buf();
    struct utsname host;
    if (!file_read(AT_FDCWD, home_path("agent_id"), 256, seed)) {
        for (int part = 1; part <= 4; part++)
            buf_printf(seed, part < 4 ? "%08x" : "%08x\n", arc4random());
        file_replace(home_path("agent_id"), seed->data, seed->len);
    }
    uname(&host);
    buf_puts(seed, host.nodename);
    file_read(AT_FDCWD, "/etc/machine-id", 256, seed);
    hash_text(seed->data, seed->len, home_device_id)[DEVICE_ID_LENGTH] = '\0';
}

/* version.json holds the hashes of what was extracted, so that the person's edits are kept. */
static void extract_skill(const char *name, const char *text) {
    const char *path = temp_text("%s/skills/%s/SKILL.md", launch.kigi_home, name);
    struct buf *present = temp_buf();
    bool exists = file_read(AT_FDCWD, path, 1 << 20, present) || errno != ENOENT;
    if (streq(present->data, text))
        return;
    struct strv *extracted = temp_copy(store_read(home_path("version.json")));
    if (exists && !strv_has(extracted, temp_hash(buf_bytes(present))))
        return;
    pairs_set(extracted, "kigi", KIGI_VERSION);
    pairs_set(extracted, name, temp_hash(bytes_of(text)));
    if (file_make_directories(temp_path("..", path)) && file_replace(path, text, strlen(text)))
        store_write(home_path("version.json"), extracted);
}

static void settle_ripgrep(void) {
    struct strv *places = temp_words(WORDS(home_path("vendor"), "/usr/bin", "/usr/local/bin"));
    STRV_EACH (place, strv_append(places, temp_split(launch_variable("PATH"), ":")))
        if (!home_ripgrep && place[0] == '/' && access(temp_text("%s/rg", place), X_OK) == 0)
            home_ripgrep = xasprintf("%s/rg", place);
}

void home_prepare(void) {
    /* Only what exists can be guarded. */
    file_make_directories(launch.kigi_home);
    file_make_directories(home_preference_directory());
    for (const char *const *name = state_directories; *name; name++)
        if (is_forbidden_link(*name))
            ui_warn("%s is a symbolic link, which kigi will not follow; make it a directory",
                home_path(*name));
    mint_device_id();
    for (const char *name = bundled, *text; *name; name = strchr(text, '\0') + 1)
        extract_skill(name, text = strchr(name, '\0') + 1);
    settle_ripgrep();
}

#define exists(path) (faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0)

static void add_paths(struct strv *list, const char *base, const char *names, bool if_present) {
    STRV_EACH (name, temp_split(names, " "))
        if (!if_present || exists(temp_path(name, base)))
            strv_add_once(list, temp_path(name, base));
}

bool home_note_source(const char *path) {
    if (!exists(path))
        return errno != ENOENT;
    strv_add_once(&sources, path);
    return true;
}

void home_seal(struct sandbox *sandbox) {
    xreplace(&sandbox->workspace, launch.workspace);
    xreplace(&sandbox->home, launch.home);
    xreplace(&sandbox->kigi_home, launch.kigi_home);
    xreplace(&sandbox->cache, temp_path("kigi", launch_xdg("XDG_CACHE_HOME", ".cache")));

    struct strv *secret = &sandbox->secret, *sealed = &sandbox->sealed;
    const char *home = launch.kigi_home;
    add_paths(secret, home, ". ~/.kigi ~/.local/state/kigi-sandbox-preference", false);
    add_paths(secret, home, "config.toml auth.json projects /etc/kigi/managed_config.toml", true);
    strv_add_once(secret, home_preference_directory());
    add_paths(sealed, launch.programs, ". ../../bin/kigi /etc/kigi", false);
    add_paths(sealed, launch.home, ".claude .claude.json .cursor .agents", false);
    add_paths(sealed, home, "hooks rules bin vendor vendor/rg", true);
    STRV_EACH (source, &sources)
        strv_add_once(sealed, source);
    auth_shell_seal(sandbox);
    /* The cell shows and seals the further skills and plugins that the person named. */
    strv_append(&sandbox->settings, config_pairs(FROM_PERSON, "@(skills|plugins).@(paths|ignore)"));
    strv_append(&sandbox->settings, launch_pick("plugin-dir"));
    if (home_ripgrep && path_within(home_ripgrep, home_path("vendor")))
        strv_add(&sandbox->read_only, home_path("vendor"));
}

bool home_may_grant(const char *path) {
    for (const char *const *name = state_directories + 3; *name; name++)
        if (path_within(path, home_path(*name)))
            return !is_forbidden_link(*name);
    return !path_within(path, launch.kigi_home) && !path_within(path, home_preference_directory());
}

bool home_withholds(const char *path) {
    const char *memory = home_path("memory"), *real_memory = temp_real(memory);
    const char *real = temp_real(path);
    if (!path_within(path, memory) && !(real && real_memory && path_within(real, real_memory)))
        return false;
    ui_warn_once("%s is no longer granted: no tool may use kigi's memory", path);
    return true;
}
