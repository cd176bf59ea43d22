/* Building, using and removing the shadow of a project. */
#include "worker/hooks/shadow.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "worker/hooks/mention.h"
#include "worker/tools/path.h"
#include "worker/tools/process.h"

#define MOVE_TIMEOUT_MS 3000

/* In the shadow, git would take the links for changes, so it is sent to the real directory. */
static const char git_wrapper[] =
    "#!/bin/sh\n"
    "PATH=${PATH#*:}\n"
    "if [ \"$1\" = -C ]; then cd -- \"$2\" || exit; shift 2; fi\n"
    "case $PWD in \"$KIGI_HOOK_SHADOW\"/*) cd -- \"${PWD#\"$KIGI_HOOK_SHADOW\"}\" || exit; esac\n"
    "exec git \"$@\"\n";

struct rewrite {
    struct shadow *shadow;
    const char *text;
    bool in_script;
    struct buf out;
    size_t copied;
};

static bool is_approved(void *context, const char *path) {
    return strv_has(&((struct rewrite *)context)->shadow->hook->call->scripts, path);
}

/* The shadow repeats whole paths, so that the project's directory keeps its name. */
static char *counterpart(const struct shadow *shadow, const char *path) {
    return xasprintf("%s/tree%s", shadow->top, path);
}

static void check_unapproved(struct shadow *shadow, const struct mention *mention) {
    bool runs = mention->use == USE_PROGRAM
        ? mention->from_project || strchr(mention->name, '/')
        : mention->use == USE_SCRIPT && mention_is_script(mention->name);
    STRV_EACH (base, &mention->bases) {
        AUTO_FREE char *path = path_clean(mention->name, base);
        struct stat info;
        if (runs && !mention->from_unknown && path_within(path, shadow->root) &&
            !mention_is_installed(path, shadow->root) && stat(path, &info) == 0 &&
            S_ISREG(info.st_mode))
            hook_fail(shadow->hook,
                "runs %s, which is not part of what was trusted: review it with `kigi "
                "trust`",
                path);
    }
}

/* Else `cd tools && ./guard` would be disarmed by removing the directory. */
static bool enters_lost_directory(const struct shadow *shadow, const struct mention *mention) {
    if (mention->use != USE_ENTERED || mention->from_unknown)
        return false;
    AUTO_FREE char *directory = path_clean(mention->name, shadow->hook->project);
    AUTO_FREE char *inside = path_join(directory, ".");
    STRV_EACH (script, &shadow->hook->call->scripts)
        if (path_within(script, directory))
            return access(inside, X_OK) < 0;
    return false;
}

/* In a script, a name that is not plainly run may be something that it compares. */
static bool wants_copy(const struct rewrite *rewrite, const struct mention *mention) {
    bool plain = mention->from_project || strchr(mention->name, '/');
    return mention->use != USE_TEXT &&
        (!rewrite->in_script || (mention->use != USE_DATA && !mention->from_unknown && plain));
}

static void redirect(
    void *context, const struct mention *mention, const char *base, const char *path) {
    struct rewrite *rewrite = context;
    struct shadow *shadow = rewrite->shadow;
    if (path == NULL && !rewrite->in_script)
        check_unapproved(shadow, mention);
    if (enters_lost_directory(shadow, mention))
        base = shadow->hook->project;
    else if (path == NULL || !wants_copy(rewrite, mention))
        return;
    if (shadow->top == NULL) {
        shadow->top = path_join(shadow->hook->call->cell->output_directory, "hook-XXXXXX");
        if (mkdtemp(shadow->top) == NULL)
            hook_fail(shadow->hook, "has no place for its scripts: %m");
    }
    AUTO_FREE char *directory = counterpart(shadow, base);
    mention_redirect(&rewrite->out, rewrite->text, &rewrite->copied, mention, directory);
}

static char *rewritten(struct shadow *shadow, const char *text, const char *file, bool in_script) {
    struct rewrite rewrite = { shadow, text, in_script };
    AUTO_FREE char *beside = path_parent(file);
    mention_scan(text,
        &(struct mention_scope){ shadow->hook->project, beside, is_approved, redirect, &rewrite });
    buf_puts(&rewrite.out, text + rewrite.copied);
    return buf_take(&rewrite.out);
}

static void put_file(struct shadow *shadow, const char *path, const char *data, size_t len) {
    AUTO_FREE char *directory = path_parent(path);
    AUTO_CLOSE int fd = file_make_directories(directory)
        ? open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0500)
        : -1;
    if (fd < 0 || !file_write_fd(fd, data, len))
        hook_fail(shadow->hook, "has no place for its scripts: %m");
}

static bool is_shell_script(const char *path, const struct buf *content) {
    const char *text = buf_text(content);
    AUTO_FREE char *first = xstrndup(text, strcspn(text, "\n"));
    return strlen(text) == content->len &&
        (has_prefix(first, "#!") ? strstr(first, "sh") != NULL : has_suffix(path, "sh"));
}

static void put_script(struct shadow *shadow, const char *path, const struct buf *content) {
    AUTO_FREE char *copy = counterpart(shadow, path);
    AUTO_FREE char *directory = path_parent(path);
    AUTO_FREE char *text =
        is_shell_script(path, content) ? rewritten(shadow, buf_text(content), path, true) : NULL;
    put_file(shadow, copy, text ? text : buf_text(content), text ? strlen(text) : content->len);
    AUTO_STRV struct strv levels = { 0 };
    path_descend(shadow->root, directory, &levels);
    STRV_EACH (level, &levels)
        strv_add_once(&shadow->directories, level);
}

static void list_names(const char *directory, struct strv *names) {
    DIR *stream = opendir(directory);
    for (const struct dirent *entry; stream && (entry = readdir(stream));)
        if (!streq(entry->d_name, ".") && !streq(entry->d_name, "..") &&
            !streq(entry->d_name, "__pycache__"))
            strv_add(names, entry->d_name);
    if (stream)
        closedir(stream);
}

/* Beside a script, a json.py that a tool has planted would be imported before Python's own. */
static bool could_be_loaded(const char *path) {
    AUTO_FREE char *package = path_join(path, "__init__.py");
    return mention_is_script(path) || has_suffix(path, ".pyc") || has_suffix(path, ".so") ||
        access(package, F_OK) == 0;
}

static bool holds_code_that_imports(const struct shadow *shadow, const char *directory) {
    STRV_EACH (script, &shadow->hook->call->scripts) {
        AUTO_FREE char *parent = path_parent(script);
        if (has_suffix(script, ".py") && streq(parent, directory))
            return true;
    }
    return mention_is_hook_directory(directory);
}

static void link_entries(const struct shadow *shadow, const char *directory) {
    bool imports = holds_code_that_imports(shadow, directory);
    AUTO_STRV struct strv names = { 0 };
    list_names(directory, &names);
    STRV_EACH (name, &names) {
        AUTO_FREE char *real = path_join(directory, name);
        AUTO_FREE char *link = counterpart(shadow, real);
        if (imports && could_be_loaded(real))
            continue;
        if (symlink(real, link) < 0 && errno != EEXIST)
            hook_fail(shadow->hook, "has no place for its scripts: %m");
    }
}

static void build(struct shadow *shadow) {
    struct hook *hook = shadow->hook;
    const struct call *call = hook->call;
    for (size_t i = 0; i < call->scripts.len; i++)
        if (word_index(strv_items(&call->scripts), call->scripts.item[i]) == (int)i)
            put_script(shadow, call->scripts.item[i], &call->copies[i]);
    STRV_EACH (directory, &shadow->directories)
        link_entries(shadow, directory);

    AUTO_FREE char *tree = counterpart(shadow, "");
    AUTO_FREE char *git = path_join(shadow->top, "bin/git");
    AUTO_FREE char *path =
        xasprintf("%s/bin:%s", shadow->top, pairs_text(&hook->variables, "PATH"));
    put_file(shadow, git, git_wrapper, strlen(git_wrapper));
    pairs_set(&hook->variables, "KIGI_HOOK_SHADOW", tree);
    if (pairs_get(&hook->variables, "PATH"))
        pairs_set(&hook->variables, "PATH", path);
}

char *shadow_command(struct shadow *shadow) {
    struct hook *hook = shadow->hook;
    const char *root = call_text(hook->call, "root");
    /* A guard that is held from an enclosing project lies above the present root. */
    shadow->root = xstrdup(path_within(hook->project, root) ? root : hook->project);
    char *command = rewritten(shadow, hook->action, hook->file, false);
    if (shadow->top)
        build(shadow);
    return command;
}

static bool keep_errors(void *errors, int stream, const char *data, size_t len) {
    hook_collect(errors, data, len);
    return true;
}

static void move_files(struct shadow *shadow, const struct strv *files, const char *directory) {
    struct call *call = shadow->hook->call;
    AUTO_BUF struct buf errors = { 0 };
    AUTO_STRV struct strv argv = { 0 };
    AUTO_FREE char *program = process_find(call, "mv");
    strv_add_all(&argv, WORDS("mv", "-f"));
    strv_add_all(&argv, strv_items(files));
    strv_add(&argv, directory);
    struct process mv = { .program = program,
        .argv = strv_items(&argv),
        .timeout_ms = MOVE_TIMEOUT_MS,
        .read = keep_errors,
        .context = &errors };
    process_run(call, &mv);
    if (mv.ending != ENDED_EXIT || mv.code != 0)
        call_notice(call, "The hook in %s made files that cannot be put in %s: %.300s",
            shadow->hook->file, directory, buf_text(&errors));
}

void shadow_return_files(struct shadow *shadow) {
    STRV_EACH (directory, &shadow->directories) {
        AUTO_FREE char *copy = counterpart(shadow, directory);
        AUTO_STRV struct strv names = { 0 };
        AUTO_STRV struct strv created = { 0 };
        list_names(copy, &names);
        STRV_EACH (name, &names) {
            AUTO_FREE char *real = path_join(directory, name);
            AUTO_FREE char *path = path_join(copy, name);
            struct stat info;
            if (lstat(path, &info) == 0 && !S_ISLNK(info.st_mode) &&
                !strv_has(&shadow->directories, real) &&
                !strv_has(&shadow->hook->call->scripts, real))
                strv_add(&created, path);
        }
        if (created.len > 0)
            move_files(shadow, &created, directory);
    }
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    remove(path);
    return 0;
}

void shadow_remove(struct shadow *shadow) {
    if (shadow->top)
        nftw(shadow->top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(shadow->top);
    free(shadow->root);
    strv_free(&shadow->directories);
}
