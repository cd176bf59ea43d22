/*
 * A shell's environment holds dozens of names that no project needs. Only those that the files at
 * the top of the project mention are worth a question.
 */
#include "worker/cell/work/offer.h"

#include <ctype.h>
#include <dirent.h>
#include <unistd.h>

#include "lib/text.h"
#include "worker/cell/explain.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/plan.h"
#include "worker/cell/work/setting.h"
#include "worker/tools/project.h"

#define FILE_LIMIT (64U << 10)
#define OFFER_LIMIT 12

static const char *const telling_files[] = { ".env*", "*.env*", "README*", "CONTRIBUTING*",
    "AGENTS.md", "CLAUDE.md", "*[Mm]akefile", "[Jj]ustfile", "Procfile", "Dockerfile", "*.sh",
    "*.toml", "*.yml", "*.yaml", "*.ini", "*.cfg", "*.config.*", "*.py", "*.gradle*",
    "package.json", "pom.xml", NULL };

/* These describe the person's login or kigi's launch, and would mislead in a cell. */
static const char *const session_variables[] = { "_", "PWD", "OLDPWD", "SHLVL", "TMP*", "TEMP",
    "TMUX*", "TERM*", "*DISPLAY", "XAUTHORITY", "DBUS_*", "XDG_*", "SSH_*", "GPG_*", "*EDITOR",
    "VISUAL", "*PAGER", "BROWSER", "MAIL", "HOSTNAME", "PS[0-4]", "KIGI_*", "DIRENV_*", "*_PROXY",
    "*_proxy", NULL };

/* $1 is the directory and $2 the text. Only exported variables leave the subshell. */
static const char envrc_script[] =
    "eval \"$(exec 3>&1 >&2 </dev/null; cd \"$1\" || exit\n"
    "has() { type \"$1\" >/dev/null 2>&1; }\n"
    "expand_path() { (cd \"${2:-.}\" && realpath -ms -- \"$1\"); }\n"
    "path_add() { export \"$1=$(expand_path \"$2\")${!1:+:${!1}}\"; }\n"
    "PATH_add() { local d; for d; do path_add PATH \"$d\"; done; }\n"
    "source_env() { . \"$(expand_path \"$1\")\"; }\n"
    "source_env_if_exists() { [ ! -r \"$1\" ] || source_env \"$1\"; }\n"
    "dotenv() { set -a; source_env \"${1:-.env}\"; set +a; }\n"
    "dotenv_if_exists() { [ ! -r \"${1:-.env}\" ] || dotenv \"$@\"; }\n"
    "watch_file() { :; }; strict_env() { :; }\n"
    "layout() { case $1 in node) PATH_add node_modules/.bin ;; python*)\n"
    "export VIRTUAL_ENV=$(expand_path \"${VIRTUAL_ENV:-.venv}\"); PATH_add \"$VIRTUAL_ENV/bin\"\n"
    "[ -d \"$VIRTUAL_ENV\" ] || python3 -m venv \"$VIRTUAL_ENV\" ;;\n"
    "*) echo \".envrc: kigi has no layout $1\" ;; esac; }\n"
    "eval \"set --; $2\" 3>&-; export -n PWD OLDPWD SHLVL; export -p >&3)\"; shift 2; exec \"$@\"";

static bool has_word(const char *text, const char *word) {
    size_t len = strlen(word);
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !(isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
            !(isalnum((unsigned char)at[len]) || at[len] == '_'))
            return true;
    return false;
}

static bool is_worth_offering(const char *name) {
    return strlen(name) > 1 && name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] == 0 &&
        !gitfile_matches(name, session_variables) && !pairs_get(&plan.environment, name);
}

static void add_offer(struct strv *offers, const char *item, char *text) {
    if (!pairs_get(offers, item) && !setting_allows(item))
        pairs_add(offers, item, text);
    free(text);
}

static void survey_file(const struct call *call, const char *path, struct strv *offers) {
    AUTO_BUF struct buf text = { 0 };
    struct stat info;
    const char *name = path_name(path);
    if (explain_is_secret_env(path) && lstat(path, &info) == 0 && S_ISREG(info.st_mode))
        add_offer(offers, name,
            xasprintf("The file %s\nThe model can then read it, with any key in it.", name));
    if (!gitfile_matches(name, telling_files) || project_read(call, path, FILE_LIMIT, &text))
        return;
    PAIRS_EACH (kind, variable, &call->arguments)
        if (is_worth_offering(variable) && has_word(buf_text(&text), variable))
            add_offer(offers, variable,
                xasprintf("Your variable %s, which %s mentions\nThe model can then read "
                          "its value.",
                    variable, name));
}

static void survey_directory(const struct call *call, const char *directory, struct strv *offers) {
    struct dirent **entries = NULL;
    int count = scandir(directory, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *path = path_join(directory, entries[i]->d_name);
        if (offers->len / 2 < OFFER_LIMIT)
            survey_file(call, path, offers);
        free(entries[i]);
    }
    free(entries);
}

/* Reads the nearest .envrc. Returns the name of the offer, which holds its hash, or NULL. */
static char *read_envrc(const char **directory, struct buf *text) {
    if (!plan.sandbox.enabled || plan.sandbox.inspect_only ||
        !setting_flag("session.load_envrc", true))
        return NULL;
    const struct call reader = { &(struct job_context){ .is_denied = explain_is_denied } };
    char hash[HASH_TEXT_SIZE];
    for (const char *const *top = WORDS(plan.sandbox.workspace, plan.repository); *top; top++) {
        AUTO_FREE char *path = path_join(*top, ".envrc");
        buf_free(text);
        *directory = *top;
        if (!project_read(&reader, path, FILE_LIMIT, text))
            return xasprintf(".envrc %s", hash_text(buf_text(text), text->len, hash));
    }
    return NULL;
}

void offer_run(int socket, const struct job_context *context) {
    struct call call;
    AUTO_STRV struct strv offers = { 0 };
    AUTO_BUF struct buf text = { 0 }, shown = { 0 };
    const char *directory = NULL;
    call_begin(&call, socket, context);
    AUTO_FREE char *envrc = read_envrc(&directory, &text);
    text_add_visible(&shown, buf_text(&text), text.len);
    if (envrc)
        add_offer(&offers, envrc,
            xasprintf(
                "This .envrc, run in the sandbox before each command:\n%s", buf_text(&shown)));
    survey_directory(&call, context->workspace, &offers);
    if (plan.repository && !streq(plan.repository, context->workspace))
        survey_directory(&call, plan.repository, &offers);
    PAIRS_EACH (item, question, &offers)
        chan_send(call.chan, JOB_FACT, TEXT(item), TEXT(question));
    call_finish(&call, 0);
}

void offer_envrc_prefix(struct strv *argv) {
    AUTO_BUF struct buf text = { 0 }, plain = { 0 };
    const char *directory = NULL;
    AUTO_FREE char *envrc = read_envrc(&directory, &text);
    if (envrc == NULL || !setting_allows(envrc))
        return;
    const char *at = buf_text(&text);
    for (at += has_prefix(at, TEXT_BOM) ? strlen(TEXT_BOM) : 0; *at; at++)
        if (at[0] != '\r' || at[1] != '\n')
            buf_putc(&plain, *at);
    strv_add_all(argv, WORDS("bash", "-c", envrc_script, ".envrc", directory, buf_text(&plain)));
}

static bool leads_to_tools(const char *part, bool searched) {
    if (part[0] != '/')
        return searched;
    AUTO_TRAIL struct trail trail = trail_follow("/", part);
    AUTO_STRV struct strv roots = { 0 };
    strv_add(&roots, plan.sandbox.workspace);
    strv_add_all(&roots, strv_items(&plan.sandbox.read_write));
    STRV_EACH (root, &roots)
        if (!path_within(plan.sandbox.home, root) &&
            (path_within(part, root) || path_within(trail.path, root)))
            return true;
    return false;
}

void offer_sift(struct strv *pairs) {
    AUTO_STRV struct strv given = *pairs;
    *pairs = (struct strv){ 0 };
    PAIRS_EACH (name, value, &given) {
        AUTO_STRV struct strv kept = { 0 };
        AUTO_FREE char *copy = xstrdup(value);
        for (char *rest = copy, *part; (part = strsep(&rest, ":"));)
            if (!leads_to_tools(part, streq(name, "PATH")))
                strv_add(&kept, part);
        AUTO_FREE char *joined = strv_join(&kept, ":");
        pairs_add(pairs, name, kept.len > 0 ? joined : NULL);
    }
    /* Without one, bash would also search the working directory. */
    if (!pairs_get(pairs, "PATH"))
        pairs_add(pairs, "PATH", "/usr/local/bin:/usr/bin:/bin");
}
