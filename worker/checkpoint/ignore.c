/* Matched here rather than by git, which may be absent and must not run beside the store. */
#include "worker/checkpoint/ignore.h"

#include <fcntl.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/text.h"
#include "policy/glob.h"

#define FILE_LIMIT (256U << 10)

struct ignore_rule {
    char *pattern;    /* begins with a slash */
    const char *tail; /* its literal end, which settles most names at once */
    size_t tail_len;
    bool negated, anchored, directories_only;
};

static void add_rule(struct ignore *ignore, char *line) {
    struct ignore_rule rule = { .negated = *line == '!' };
    size_t len = strcspn(line += rule.negated, "\r");
    while (len > 0 && line[len - 1] == ' ' && (len < 2 || line[len - 2] != '\\'))
        len--;
    rule.directories_only = len > 0 && line[len - 1] == '/';
    line[len - rule.directories_only] = '\0';
    rule.anchored = strchr(line, '/') != NULL;
    line += *line == '/';
    if (*line == '\0')
        return;
    /* To git, a final ** is what lies in a directory, and not the directory. */
    rule.pattern = xasprintf("/%s%s", line, has_suffix(line, "/**") ? "/*" : "");
    rule.tail = strchr(rule.pattern, '\0');
    while (!strchr("*?]\\/", rule.tail[-1]))
        rule.tail--;
    rule.tail_len = strlen(rule.tail);
    if ((ignore->count & (ignore->count - 1)) == 0)
        ignore->rules = xreallocarray(ignore->rules, ignore->count * 2 + 1, sizeof(rule));
    ignore->rules[ignore->count++] = rule;
}

void ignore_read(struct ignore *ignore, int directory, const char *name) {
    AUTO_BUF struct buf text = { 0 };
    if (!file_read(directory, name, FILE_LIMIT, &text) || text.len == 0)
        return;
    char *rest = text.data + (has_prefix(text.data, TEXT_BOM) ? strlen(TEXT_BOM) : 0);
    for (char *line; (line = strsep(&rest, "\n"));)
        if (*line != '#')
            add_rule(ignore, line);
}

static bool is_top(const char *workspace, size_t len) {
    AUTO_FREE char *git = xasprintf("%.*s/.git", (int)len, workspace);
    return access(git, F_OK) == 0;
}

static struct ignore *read_link_of_chain(
    struct ignore *outer, const char *workspace, size_t len, const char *name) {
    AUTO_FREE char *path = xasprintf("%.*s/%s", (int)len, workspace, name);
    struct ignore *ignore = xcalloc(1, sizeof(*ignore));
    *ignore = (struct ignore){ outer, len };
    ignore_read(ignore, AT_FDCWD, path);
    return ignore;
}

struct ignore *ignore_read_above(const char *workspace) {
    size_t len = strlen(workspace);
    while (len > 0 && !is_top(workspace, len))
        len = (size_t)((const char *)memrchr(workspace, '/', len) - workspace);
    if (len == 0)
        return NULL;
    struct ignore *chain = read_link_of_chain(NULL, workspace, len, ".git/info/exclude");
    while (workspace[len]) {
        chain = read_link_of_chain(chain, workspace, len, ".gitignore");
        len += 1 + strcspn(workspace + len + 1, "/");
        /* A workspace that the repository ignores, as one of dotfiles does, is no part of it. */
        AUTO_FREE char *below = xstrndup(workspace, len);
        if (ignore_matches(chain, below, true)) {
            ignore_free_chain(chain);
            return NULL;
        }
    }
    return chain;
}

bool ignore_matches(const struct ignore *ignore, const char *path, bool is_directory) {
    const char *name = strrchr(path, '/');
    size_t len = strlen(name);
    for (; ignore; ignore = ignore->outer) {
        for (size_t i = ignore->count; i-- > 0;) {
            const struct ignore_rule *rule = &ignore->rules[i];
            if ((is_directory || !rule->directories_only) && rule->tail_len < len &&
                memcmp(name + len - rule->tail_len, rule->tail, rule->tail_len) == 0 &&
                glob_matches(rule->pattern, rule->anchored ? path + ignore->base_len : name))
                return !rule->negated;
        }
    }
    return false;
}

void ignore_free(struct ignore *ignore) {
    for (size_t i = 0; i < ignore->count; i++)
        free(ignore->rules[i].pattern);
    free(ignore->rules);
}

void ignore_free_chain(struct ignore *ignore) {
    for (struct ignore *outer; ignore; ignore = outer) {
        outer = ignore->outer;
        ignore_free(ignore);
        free(ignore);
    }
}
