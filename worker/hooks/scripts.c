/* The scripts job: the project's files that its hooks run, which the person is asked to trust. */
#include <sys/stat.h>

#include "worker/hooks/mention.h"
#include "worker/tools/path.h"
#include "worker/tools/project.h"

#define SCRIPT_LIMIT (16U << 20)
#define TOTAL_LIMIT (64U << 20)
#define COUNT_LIMIT 256
#define VISIT_LIMIT 4096
/* A larger file is a program or a bundle, in which every word would be looked up to no end. */
#define SCAN_LIMIT (256U << 10)

struct survey {
    struct call *call;
    const char *root, *project;
    struct strv found, listed;
    size_t read, total, visited;
    const char *beside; /* the directory of the script being read, or NULL for a command */
};

static bool is_file(void *context, const char *path) {
    const struct survey *survey = context;
    struct stat info;
    return path_within(path, survey->root) && stat(path, &info) == 0 && S_ISREG(info.st_mode) &&
        !mention_is_installed(path, survey->root);
}

static bool looks_runnable(const char *path) {
    struct stat info;
    return mention_is_script(path) || (stat(path, &info) == 0 && (info.st_mode & S_IXUSR));
}

static void add(struct survey *survey, const char *path) {
    if (survey->found.len < COUNT_LIMIT)
        strv_add_once(&survey->found, path);
}

/* A hooks directory is taken whole, since its scripts import one another in every way. */
static void add_directory(struct survey *survey, const char *directory) {
    if (strv_has(&survey->listed, directory) || mention_is_installed(directory, survey->root))
        return;
    strv_add(&survey->listed, directory);
    AUTO_STRV struct strv entries = { 0 };
    path_list(directory, "", &entries);
    STRV_EACH (path, &entries) {
        struct stat info;
        if (++survey->visited > VISIT_LIMIT)
            return;
        if (lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
            add_directory(survey, path);
        else if (is_file(survey, path) && looks_runnable(path))
            add(survey, path);
    }
}

/* Python and JavaScript name a module without its suffix, and a package by its directory. */
static void add_module(struct survey *survey, const char *name) {
    AUTO_FREE char *package = xasprintf("%s/%.*s", survey->beside, (int)strcspn(name, "./"), name);
    AUTO_FREE char *marker = path_join(package, "__init__.py");
    if (!has_suffix(package, "/") && is_file(survey, marker))
        add_directory(survey, package);
    for (const char *const *suffix = WORDS(".py", ".js", ".ts", ".rb"); *suffix; suffix++) {
        AUTO_FREE char *file = xasprintf("%s%s", name, *suffix);
        AUTO_FREE char *path = path_clean(file, survey->beside);
        if (is_file(survey, path))
            add(survey, path);
    }
}

static void visit(
    void *context, const struct mention *mention, const char *base, const char *path) {
    struct survey *survey = context;
    bool runs = mention->use == USE_PROGRAM || mention->use == USE_SCRIPT;
    if (mention->use == USE_TEXT)
        return;
    if (survey->beside == NULL) {
        if (path && (runs || looks_runnable(path)))
            add(survey, path);
    } else if (path == NULL) {
        if (word_index(WORDS("import", "from", "require", "require_relative"), mention->previous) >=
            0)
            add_module(survey, mention->name);
    } else if (looks_runnable(path) &&
        (runs || mention->from_unknown || streq(base, survey->beside))) {
        add(survey, path);
    }
}

static void send_script(struct survey *survey, const char *path) {
    AUTO_BUF struct buf content = { 0 };
    const char *fault = project_read(survey->call, path, SCRIPT_LIMIT, &content);
    if (fault == NULL && (survey->total += content.len) > TOTAL_LIMIT)
        fault = "the scripts are too large together";
    if (fault) {
        call_notice(survey->call, "A hook cannot run %s: %s.", path, fault);
        return;
    }
    chan_send(survey->call->chan, JOB_FILE, TEXT(path), BUF(&content));
    AUTO_FREE char *directory = path_parent(path);
    AUTO_STRV struct strv levels = { 0 };
    path_descend(survey->root, directory, &levels);
    STRV_EACH (level, &levels)
        if (mention_is_hook_directory(level))
            add_directory(survey, level);
    survey->beside = directory;
    if (content.len <= SCAN_LIMIT && strlen(buf_text(&content)) == content.len)
        mention_scan(buf_text(&content),
            &(struct mention_scope){ survey->project, directory, is_file, visit, survey });
    survey->beside = NULL;
}

static void survey_hook(struct survey *survey, const char *file, const char *command) {
    AUTO_FREE char *beside = path_parent(file);
    AUTO_FREE char *project =
        path_clean(has_suffix(beside, "/.kigi/hooks") ? "../.." : "..", beside);
    survey->project = project;
    mention_scan(command, &(struct mention_scope){ project, beside, is_file, visit, survey });
    while (survey->read < survey->found.len)
        send_script(survey, survey->found.item[survey->read++]);
    survey->project = NULL;
}

static void survey_hooks(struct survey *survey, bool guards) {
    const char *file = "/";
    PAIRS_EACH (name, value, &survey->call->arguments) {
        if (streq(name, "file"))
            file = value;
        if (guards &&
            word_index(WORDS("read_only", "read_write", "allowed_hosts", "pass_env"), name) >= 0)
            call_notice(survey->call,
                "%s: ignoring %s: a project cannot give its hooks more access", file, name);
        if (!has_prefix(name, "hook.") || streq(name, "hook.PreToolUse") != guards)
            continue;
        const char *relative = file + strlen(survey->root);
        chan_send(survey->call->chan, JOB_FACT, TEXT("guard"),
            TEXT(guards ? relative + (*relative == '/') : ""));
        survey_hook(survey, file, value);
    }
}

void scripts_run(struct call *call) {
    struct survey survey = { call, call_text(call, "root") };
    /* A script is sent once, and must count as a guard's if any guard runs it. */
    survey_hooks(&survey, true);
    survey_hooks(&survey, false);
    if (survey.found.len == COUNT_LIMIT)
        call_notice(
            call, "Only the first %d scripts of this project's hooks can run.", COUNT_LIMIT);
    strv_free(&survey.found);
    strv_free(&survey.listed);
}
