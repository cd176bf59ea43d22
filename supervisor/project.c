#include "supervisor/includes.h"

static const struct {
    const char *directory, *compat;
} rule_homes[] = { { "~/.cursor", "cursor.agents" }, { "~/.claude", "claude.agents" },
    { ".", NULL } };

#define SHELF 8 /* shifts an origin out of sight */

static struct strv facts;

const char *project_root(void) {
    const char *root = pairs_text(&facts, "root");
    return *root && path_within(launch.workspace, root) ? root : launch.workspace;
}

const char *project_identity(void) {
    const char *identity = pairs_text(&facts, "identity");
    return *identity ? identity : project_root();
}

void project_adopt(const char *root, const char *identity) {
    pairs_set(&facts, "identity", identity);
    pairs_set(&facts, "root", root);
}

static void check_within_root(const char *path) {
    AUTO_FREE char *normal = path_normal(path, "/", "/");
    if (!streq(path, normal) || !path_within(path, project_root()))
        fatal("kigi-worker broke the protocol: %s is outside the project", path);
}

static void add_settings(const char *path, struct bytes contents) {
    check_within_root(path);
    config_parse(FROM_UNTRUSTED, "project-file", path, contents);
}

static void add_script(const char *path, struct bytes contents) {
    char hash[HASH_TEXT_SIZE];
    check_within_root(path);
    struct setting *script = config_add(
        FROM_UNTRUSTED, path, WORDS("script"), hash_text(contents.data, contents.len, hash));
    const char *guard = pairs_text(&facts, "guard");
    pairs_add(&script->detail, "guard", *guard ? guard : NULL);
    buf_add(&script->content, contents.data, contents.len);
}

static void read_files(struct cell *cell) {
    AUTO_STRV struct strv hooks = { 0 };
    AUTO_FREE char *cause = NULL;
    if (facts.len == 0 && *cell_fact(cell, "plain_root")) {
        pairs_add(&facts, "root", cell_fact(cell, "plain_root"));
        return;
    }
    /* Once known, the root is given, so that it stays the same for the session. */
    bool read = cell_query(cell, "project", &facts, &facts, add_settings, &cause);
    config_end_parser();
    CONFIG_EACH (hook, FROM_UNTRUSTED, NULL)
        if (has_prefix(hook->name, "hook.")) {
            strv_add_all(
                &hooks, WORDS("root", project_root(), "file", hook->file, hook->name, hook->value));
            strv_add_all(&hooks, strv_items(&hook->detail));
        }
    if (!read ||
        (hooks.len > 0 && !cell_query(cell, "scripts", &hooks, &facts, add_script, &cause)))
        config_fault("%s", cause);
}

bool project_load(struct cell *cell, char **cause) {
    CONFIG_EACH (setting, FROM_PROJECT_FILES, NULL)
        setting->origin <<= SHELF;
    config_excuse = cause;
    read_files(cell);
    /* Checked first: a malformed restriction, once held, would outlast its correction. */
    profile_check_settings();
    approval_load();
    config_excuse = NULL;
    bool sound = cause == NULL || *cause == NULL;
    config_drop(FROM_PROJECT_FILES << (sound ? SHELF : 0));
    CONFIG_EACH (setting, FROM_PROJECT_FILES << SHELF, NULL)
        setting->origin >>= SHELF;
    trust_apply();
    if (!sound)
        approval_load();
    return sound;
}

void project_rules(struct cell *cell, cell_file_found *found) {
    AUTO_STRV struct strv paths = { 0 };
    for (size_t i = 0; i < NITEMS(rule_homes); i++) {
        if (rule_homes[i].compat && !config_compat(rule_homes[i].compat))
            continue;
        AUTO_FREE char *directory =
            path_normal(rule_homes[i].directory, launch.kigi_home, launch.home);
        AUTO_FREE char *more = xasprintf("%s/rules", directory);
        for (const char *const *name = WORDS(
                 "Agents.md", "Claude.md", "CLAUDE.md", "CLAUDE.local.md", "AGENT.md", "AGENTS.md");
             *name; name++)
            strv_adopt(&paths, xasprintf("%s/%s", directory, *name));
        config_list_sources(more, ".md", &paths);
    }
    STRV_EACH (path, &paths) {
        AUTO_BUF struct buf text = { 0 };
        if (config_read_source(path, &text) && found)
            found(path, (struct bytes){ buf_text(&text), text.len });
    }
    char *cause = NULL;
    AUTO_STRV struct strv types = { 0 };
    agent_type_describe(&types);
    if (cell && !cell_query(cell, "rules", &types, NULL, found, &cause))
        fatal("%s", cause);
}
