#include "supervisor/includes.h"

#define RULES_FILES "Agents.md Claude.md CLAUDE.md CLAUDE.local.md AGENT.md AGENTS.md"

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
    if (!streq(path, temp_path(path, "/")) || !path_within(path, project_root()))
        fatal("kigi-worker broke the protocol: %s is outside the project", path);
}

static void add_settings(const char *path, struct bytes contents) {
    check_within_root(path);
    config_parse(FROM_UNTRUSTED, "project-file", path, contents);
}

static void add_script(const char *path, struct bytes contents) {
    check_within_root(path);
    struct setting *script = config_add(FROM_UNTRUSTED, path, WORDS("script"), temp_hash(contents));
    const char *guard = pairs_text(&facts, "guard");
    pairs_add(&script->detail, "guard", *guard ? guard : NULL);
    buf_add(&script->content, contents.data, contents.len);
}

static bool read_files(struct cell *cell) {
    struct strv *hooks = temp_list();
    if (cell && facts.len == 0 && *pairs_text(&cell->facts, "plain_root"))
        return PAIRS_ADD(&facts, "root", pairs_text(&cell->facts, "plain_root"));
    /* Once known, the root is given, so that it stays the same for the session. */
    bool read = cell_gather(cell, "project", &facts, &facts, add_settings);
    config_end_parser();
    CONFIG_EACH (hook, FROM_UNTRUSTED, "hook.*") {
        PAIRS_ADD(hooks, "root", project_root(), "file", hook->file, hook->name, hook->value);
        strv_append(hooks, &hook->detail);
    }
    return read && (hooks->len == 0 || cell_gather(cell, "scripts", hooks, &facts, add_script));
}

bool project_load(struct cell *cell) {
    config_begin();
    CONFIG_EACH (setting, FROM_PROJECT_FILES, "*")
        setting->replaced = true;
    if (!read_files(cell))
        config_fault("%s", last_failure);
    /* Checked first: a malformed restriction, once held, would outlast its correction. */
    profile_check_settings();
    approval_load();
    const char *fault = config_commit() ? NULL : last_failure;
    trust_apply();
    if (fault)
        approval_load();
    return fault == NULL || temp_set_failure(fault);
}

static void read_own_rules(const char *directory, cell_file_found *found) {
    if (access(directory, F_OK) < 0 && errno == ENOENT)
        return;
    const struct strv *more = config_list_sources(temp_path("rules", directory), ".md");
    STRV_EACH (name, strv_append(temp_split(RULES_FILES, " "), more)) {
        const struct buf *text = config_read_source(temp_path(name, directory));
        if (text && found)
            found(temp_path(name, directory), buf_bytes(text));
    }
}

void project_rules(struct cell *cell, cell_file_found *found) {
    if (config_compat("cursor.agents"))
        read_own_rules(temp_path(".cursor", launch.home), found);
    if (config_compat("claude.agents"))
        read_own_rules(temp_path(".claude", launch.home), found);
    read_own_rules(launch.kigi_home, found);
    require(!found || cell_gather(cell, "rules", agent_type_describe(), temp_list(), found));
}
