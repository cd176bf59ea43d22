/* ~/.gitconfig often holds tokens, so a cell gets a copy of the settings that are known not to. */
#include "worker/cell/identity.h"

#include <fcntl.h>

#include "lib/file.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/plan.h"

#define INCLUDE_DEPTH 4
#define TEXT_LIMIT (1U << 20)

struct identity identity;

/* Signing is left out because the keys are, and every commit would fail. */
static const char *const copied[] = { "user.name", "user.email", "user.useconfigonly", "author.*",
    "committer.*", "advice.*", "alias.*", "apply.*", "blame.*", "branch.*", "checkout.*", "color.*",
    "core.abbrev", "core.autocrlf", "core.commentchar", "core.eol", "core.filemode",
    "core.hookspath", "core.ignorecase", "core.quotepath", "core.safecrlf", "core.whitespace",
    "diff.algorithm", "diff.renames", "fetch.*", "filter.lfs.*", "grep.*", "i18n.*",
    "init.defaultbranch", "log.date", "merge.conflictstyle", "merge.ff", "pretty.*", "pull.*",
    "push.default", "push.autosetupremote", "push.followtags", "rebase.*", "rerere.*", "safe.*",
    "status.*", "submodule.recurse", "tag.sort", NULL };

static struct strv files; /* pairs: the path in the cell, and the text */
static char *excludes_path;

static void copy_settings(const char *path, int depth, struct buf *out);

/* As when the workspace is the dotfiles repository. Such a file must not pick what is copied. */
static bool tool_could_write(const char *path) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    AUTO_FREE char *dot_entries = path_join(plan.home, ".");
    STRV_EACH (project, &plan.projects)
        if (path_within(trail.path, project) &&
            !(path_within(plan.home, project) && has_prefix(trail.path, dot_entries)))
            return true;
    return plan_untrusted_link(&trail) != NULL;
}

static void copy_include(const char *name, const char *path, int depth, struct buf *out) {
    AUTO_BUF struct buf text = { 0 };
    copy_settings(path, depth + 1, &text);
    AUTO_FREE char *copy = xasprintf(PLAN_OWN_DIRECTORY "/gitconfig-%zu", files.len / 2);
    pairs_add(&files, copy, buf_text(&text));
    gitfile_print_setting(out, name, copy);
}

static void copy_settings(const char *path, int depth, struct buf *out) {
    AUTO_STRV struct strv settings = { 0 };
    AUTO_FREE char *directory = path_parent(path);
    gitfile_read_config(path, &settings);
    PAIRS_EACH (name, value, &settings) {
        AUTO_FREE char *named = gitfile_path(value, directory, plan.home);
        if (gitfile_is_include(name) && depth < INCLUDE_DEPTH)
            copy_include(name, named, depth, out);
        else if (gitfile_matches(name, copied))
            gitfile_print_setting(out, name, value);
        if (streq(name, "core.excludesfile") && !tool_could_write(path))
            xreplace(&excludes_path, named);
        if (streq(name, "core.hookspath") && strchr("~/", value[0])) {
            AUTO_TRAIL struct trail hooks = trail_follow("/", named);
            strv_add_once(&identity.hook_paths, hooks.path);
        } else if (streq(name, "core.hookspath")) {
            strv_add_once(&identity.hook_paths, value);
        }
    }
}

void identity_load(void) {
    const char *moved = pairs_text(&plan.environment, "XDG_CONFIG_HOME");
    AUTO_FREE char *base = gitfile_path(moved[0] == '/' ? moved : ".config", plan.home, "");
    AUTO_FREE char *first = path_join(base, "git/config");
    AUTO_FREE char *second = path_join(plan.home, ".gitconfig");
    AUTO_BUF struct buf text = { 0 };
    excludes_path = path_join(base, "git/ignore");
    copy_settings(first, 0, &text);
    copy_settings(second, 0, &text);

    AUTO_TRAIL struct trail excludes = trail_follow("/", excludes_path);
    if (excludes.exists && !plan_untrusted_link(&excludes) &&
        file_read(AT_FDCWD, excludes.path, TEXT_LIMIT, &identity.excludes)) {
        pairs_add(&files, PLAN_OWN_DIRECTORY "/gitignore", buf_text(&identity.excludes));
        gitfile_print_setting(&text, "core.excludesfile", PLAN_OWN_DIRECTORY "/gitignore");
    }
    if (text.len > 0)
        pairs_add(&files, second, buf_text(&text));
}

void identity_put(void) {
    PAIRS_EACH (path, text, &files)
        if (!streq(plan_find(path)->path, path))
            plan_append(path, PLACE_TEXT, text);
    strv_free(&files);
}
