/* These files are tracked, so guarding them would break checkouts. They are reported instead. */
#include "worker/cell/autorun.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "lib/file.h"
#include "worker/cell/trail.h"

#define HASH_LIMIT (1U << 20)

static const char *const names[] = { ".envrc", ".mise.toml", "mise.toml", ".dir-locals.el", ".exrc",
    ".nvim.lua", ".nvimrc", ".devcontainer.json", ".pre-commit-config.yaml", "lefthook.yml",
    ".lefthook.yml", ".mcp.json", "opencode.json", NULL };

/* The end of a directory's path, and a pattern for the files in it. */
static const struct {
    const char *directory, *files;
} settings[] = {
    { "/.vscode", "*.json" },
    { "/.zed", "*.json" },
    { "/.idea", "*[Tt]asks.xml" },
    { "/.idea/runConfigurations", "*" },
    { "/.devcontainer", "devcontainer.json" },
    { "/.husky", "*" },
    { "/.claude", "settings*.json" },
    { "/.claude/hooks", "*" },
    { "/.cursor", "*.json" },
    { "/.codex", "config.toml" },
    { "/.gemini", "settings.json" },
    { "/.kigi", "*.toml" },
    { "/.kigi/hooks", "*" },
};

static struct strv hashes; /* pairs */
static struct strv changed;

const char *autorun_files_in(const char *directory) {
    for (size_t i = 0; i < NITEMS(settings); i++)
        if (has_suffix(directory, settings[i].directory))
            return settings[i].files;
    return NULL;
}

bool autorun_matches(const char *name, const char *files) {
    for (const char *const *known = names; *known; known++)
        if (name[0] == (*known)[0] && streq(name, *known))
            return true;
    return files && fnmatch(files, name, 0) == 0;
}

void autorun_see(const char *path, bool suspect) {
    if (strstr(path, "/node_modules/"))
        return;
    AUTO_BUF struct buf text = { 0 };
    struct stat info = { 0 };
    if (!file_read(AT_FDCWD, path, HASH_LIMIT, &text) && lstat(path, &info) == 0)
        buf_add(&text, &info.st_ctim, sizeof(info.st_ctim));
    char hash[HASH_TEXT_SIZE];
    if (streq(pairs_get(&hashes, path), hash_text(buf_text(&text), text.len, hash)))
        return;
    pairs_set(&hashes, path, hash);
    if (suspect)
        strv_add_once(&changed, path);
}

void autorun_take_changes(struct strv *notices) {
    strv_sort(&changed);
    STRV_EACH (path, &changed)
        strv_adopt(notices,
            xasprintf("%s changed. Other programs run it unasked: review it first.", path));
    strv_free(&changed);
}
