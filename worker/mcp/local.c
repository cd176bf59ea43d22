#include "worker/mcp/local.h"

#include <fnmatch.h>

#include "worker/mcp/secret.h"

/* Each of these is a pattern for a word of the command line, unless it says otherwise. */
#define RELATIVE "@(.|..|./*|../*)"
#define PROJECTS_FILE "[!/~@-]*.@(js|[cm]js|ts|py|sh|rb|php|jar|db|sqlite?(3)|json|y?(a)ml|toml)"
#define DIRECTORY "@(" RELATIVE "|[/~]*)"
/* For the program's name and its first argument: these find their work in the directory. */
#define PROJECTS_TASK \
    "@(@(npm|pnpm|yarn|bun|poetry|cargo) run|@(bundle|pnpm) exec|php artisan|@(make|mix) *)"

static bool matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool needs_workspace(const struct strv *server) {
    const char *command = pairs_text(server, "command");
    const char *slash = strrchr(command, '/');
    AUTO_FREE char *task =
        xasprintf("%s %s", slash ? slash + 1 : command, pairs_text(server, "arg"));
    PAIRS_EACH (name, word, server) {
        const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : word;
        if ((streq(name, "arg") || streq(name, "env")) &&
            (matches(RELATIVE, value) ||
                (streq(name, "arg") && !strstr(value, "://") && matches(PROJECTS_FILE, value))))
            return true;
    }
    return (slash && !strchr("/~", *command)) || matches(PROJECTS_TASK, task);
}

/* Some servers, the reference one for files among them, take roots in place of such arguments. */
static bool names_directory(const struct strv *server) {
    PAIRS_EACH (name, word, server)
        if (streq(name, "arg") && matches(DIRECTORY, word) &&
            !matches("*.@(?([cm])js|ts|py)", word))
            return true;
    return false;
}

static void add_roots(struct strv *server, const char *workspace, const char *home) {
    AUTO_STRV struct strv roots = { 0 };
    pairs_add(&roots, "client.root", workspace);
    PAIRS_EACH (name, path, server) {
        AUTO_FREE char *whole =
            has_prefix(path, "~/") ? xasprintf("%s%s", home, path + 1) : xstrdup(path);
        if ((streq(name, "read_only") || streq(name, "read_write")) && *whole == '/')
            pairs_add(&roots, "client.root", whole);
    }
    strv_add_all(server, strv_items(&roots));
}

void local_complete(struct strv *server, bool of_project, const char *workspace, const char *home) {
    secret_note_all(server);
    bool outward = secret_may_be_held(server) || pairs_get(server, "allowed_hosts");
    bool has_more = outward || pairs_get(server, "read_only") || pairs_get(server, "read_write");
    /* npx, python -m and the like prefer code in the working directory, where tools can put some.
     */
    bool apart = has_more && !of_project && !pairs_get(server, "cwd") && !needs_workspace(server);
    pairs_add(server, "outward", outward ? "true" : NULL);
    pairs_add(server, "apart", apart ? "true" : NULL);
    if (!names_directory(server))
        add_roots(server, workspace, home);
}
