/* Finding AGENTS.md and its kin: at the start down to the workspace, and later below it. */
#include "worker/tools/rules.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/log.h"
#include "lib/text.h"
#include "worker/tools/agents/catalog.h"
#include "worker/tools/lines.h"
#include "worker/tools/path.h"
#include "worker/tools/process.h"
#include "worker/tools/project.h"

#define RULES_LIMIT (4U << 20)
#define GIT_TIMEOUT_MS 2000

static const struct {
    const char *name;
    const char *suffix; /* for a directory of files */
    const char *compat;
} sources[] = {
    { "Agents.md" },
    { "Claude.md" },
    { "CLAUDE.md" },
    { "CLAUDE.local.md" },
    { "AGENT.md" },
    { "AGENTS.md" },
    { ".claude/CLAUDE.md", NULL, "claude.agents" },
    { ".claude/CLAUDE.local.md", NULL, "claude.agents" },
    { ".kigi/rules", ".md" },
    { ".claude/rules", ".md", "claude.rules" },
    { ".cursor/rules", ".md", "cursor.rules" },
};

static void find_in(const struct call *call, const char *directory, struct strv *found) {
    for (size_t i = 0; i < NITEMS(sources); i++) {
        AUTO_FREE char *path = path_join(directory, sources[i].name);
        struct stat info;
        if (!call_compat(call, sources[i].compat) || lstat(path, &info) < 0 ||
            project_is_users(call, directory, sources[i].name))
            continue;
        if (sources[i].suffix)
            path_list(path, sources[i].suffix, found);
        else
            strv_add(found, path);
    }
}

/* Whether git need be asked about path. It refuses to answer for one beyond a link. */
static bool may_be_ignored(const char *root, const char *path) {
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *real = path_resolve(parent, "/");
    AUTO_FREE char *git = path_join(root, ".git");
    if (has_suffix(path, "/CLAUDE.local.md") || !streq(parent, real) || access(git, F_OK) < 0)
        return false;
    AUTO_STRV struct strv levels = { 0 };
    path_descend(root, parent, &levels);
    STRV_EACH (directory, &levels) {
        AUTO_FREE char *ignore = path_join(directory, ".gitignore");
        if (access(ignore, F_OK) == 0)
            return true;
    }
    return false;
}

static bool collect(void *answer, int stream, const char *data, size_t len) {
    if (stream == STREAM_OUTPUT)
        buf_add(answer, data, len);
    return ((struct buf *)answer)->len < RULES_LIMIT;
}

/* The repository is not trusted yet: git may write nothing, ask no monitor and fetch nothing. */
static void ask_git(struct call *call, const struct buf *paths, struct buf *answer) {
    AUTO_CLOSE int input = process_input(paths);
    AUTO_FREE char *program = process_find(call, "git");
    struct process git = {
        .program = program,
        .argv = WORDS("git", "-c", "core.fsmonitor=false", "check-ignore", "-vz", "--stdin"),
        .environment = WORDS("GIT_ALLOW_PROTOCOL=none", "GIT_CONFIG_NOSYSTEM=1"),
        .input = &input,
        .read_only = true,
        .errors_apart = true,
        .timeout_ms = GIT_TIMEOUT_MS,
        .read = collect,
        .context = answer,
    };
    process_run(call, &git);
}

/* Only a .gitignore counts: a person's own excludes are how they keep private rules in use. */
static void find_ignored(
    struct call *call, const char *root, const struct strv *found, struct strv *ignored) {
    enum { SOURCE, LINE, PATTERN, PATH, FIELDS };
    AUTO_BUF struct buf paths = { 0 };
    AUTO_BUF struct buf answer = { 0 };
    STRV_EACH (path, found)
        if (may_be_ignored(root, path))
            buf_add(&paths, path, strlen(path) + 1);
    if (paths.len > 0)
        ask_git(call, &paths, &answer);
    AUTO_STRV struct strv fields = { 0 };
    for (size_t at = 0; at < answer.len; at += strlen(answer.data + at) + 1)
        strv_add(&fields, answer.data + at);
    for (size_t i = 0; i + FIELDS <= fields.len; i += FIELDS) {
        char *const *field = fields.item + i;
        if (has_suffix(field[SOURCE], ".gitignore") && field[PATTERN][0] != '!')
            strv_add(ignored, field[PATH]);
    }
}

/* Appends what is neither ignored, concealed, nor another name for an earlier file. */
static void select_files(struct call *call, const char *root, const struct strv *found,
    const struct strv *ignored, struct strv *selected) {
    AUTO_STRV struct strv seen = { 0 };
    STRV_EACH (path, found) {
        struct stat info;
        AUTO_FREE char *real = path_resolve(path, "/");
        AUTO_FREE char *identity = stat(path, &info) < 0
            ? xstrdup(path)
            : xasprintf("%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
        if (strv_has(ignored, path)) {
            log_debug("skipped %s: a .gitignore names it", path);
        } else if (real && call_conceals(call, real)) {
            call_notice(call, "Skipped the rules in %s: reading it is not allowed.", path);
        } else if (real && !path_within(real, root) && !has_suffix(real, ".md")) {
            /* With the sandbox off, a link could hand any secret to the model. */
            call_notice(call,
                "Skipped the rules in %s: it links out of the project, and not to a "
                ".md file.",
                path);
        } else if (!strv_has(&seen, identity)) {
            strv_add(&seen, identity);
            strv_add(selected, path);
        }
    }
}

static bool send_file(struct call *call, const char *path) {
    AUTO_BUF struct buf content = { 0 };
    AUTO_BUF struct buf clean = { 0 };
    const char *fault = project_read(call, path, RULES_LIMIT, &content);
    const char *text = buf_text(&content);
    if (fault == NULL && strlen(text) != content.len)
        fault = "it is not UTF-8 text";
    if (fault) {
        call_notice(call, "Skipped the rules in %s: %s.", path, *fault ? fault : "it is gone");
        return false;
    }
    text += has_prefix(text, TEXT_BOM) ? strlen(TEXT_BOM) : 0;
    lines_add_lf(&clean, text, strlen(text));
    chan_send(call->chan, JOB_FILE, TEXT(path), BUF(&clean));
    return true;
}

void rules_run(struct call *call) {
    AUTO_FREE char *root = project_root(call);
    AUTO_STRV struct strv levels = { 0 };
    AUTO_STRV struct strv found = { 0 };
    AUTO_STRV struct strv ignored = { 0 }, selected = { 0 };
    path_descend(root, call->cell->workspace, &levels);
    STRV_EACH (directory, &levels)
        find_in(call, directory, &found);
    find_ignored(call, root, &found, &ignored);
    select_files(call, root, &found, &ignored, &selected);
    catalog_advertise(call);
    STRV_EACH (path, &selected)
        send_file(call, path);
}

/*
 * Asking git takes longer than the call, and jobs share no memory: so an empty file beside the long
 * outputs records that a rules file was used, or left out.
 */
static char *verdict_path(const struct call *call, const char *path, bool used) {
    char hash[HASH_TEXT_SIZE];
    return xasprintf("%s/.rules-%s-%.16s", call->cell->output_directory, used ? "used" : "unused",
        hash_text(path, strlen(path), hash));
}

static bool has_verdict(const struct call *call, const char *path, bool used) {
    AUTO_FREE char *record = verdict_path(call, path, used);
    return access(record, F_OK) == 0;
}

void rules_send_deeper(struct call *call, const char *path) {
    const char *workspace = call->cell->workspace;
    AUTO_STRV struct strv levels = { 0 }, found = { 0 }, wanted = { 0 }, unknown = { 0 };
    AUTO_STRV struct strv ignored = { 0 }, selected = { 0 };
    /* Only the model's calls have a timeout. What the person attaches brings no rules. */
    if (path_within(path, workspace) && pairs_get(&call->options, "timeout_ms"))
        path_descend(workspace, path, &levels);
    for (size_t i = 1; i < levels.len; i++)
        find_in(call, levels.item[i], &found);
    STRV_EACH (file, &found) {
        if (has_verdict(call, file, false))
            continue;
        strv_add(&wanted, file);
        if (!has_verdict(call, file, true))
            strv_add(&unknown, file);
    }
    if (wanted.len == 0)
        return;
    AUTO_FREE char *root = project_root(call);
    find_ignored(call, root, &unknown, &ignored);
    select_files(call, root, &wanted, &ignored, &selected);
    STRV_EACH (file, &wanted) {
        bool used = strv_has(&selected, file) && send_file(call, file);
        AUTO_FREE char *record = verdict_path(call, file, used);
        cleanup_fd(&(int){ open(record, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600) });
    }
}
