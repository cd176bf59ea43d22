#include "worker/tools/library/source.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "policy/glob.h"
#include "policy/host.h"
#include "worker/tools/library/bundle.h"
#include "worker/tools/path.h"
#include "worker/tools/process.h"

#define GIT_TIMEOUT_MS 600000
#define OUTPUT_LIMIT 2000

static const struct {
    const char *scheme, *port;
} schemes[] = { { "https://", "443" }, { "http://", "80" }, { "ssh://", "22" } };

/* Takes what follows a mark, from start on, off the end of the URL. */
static char *take_suffix(char *start, char mark) {
    char *at = strchr(start, mark);
    if (at == NULL)
        return NULL;
    *at = '\0';
    return xstrdup(at + 1);
}

/* Sets the host, and returns where the URL's path begins; or NULL if it is no URL for git. */
static char *find_host(struct source *source) {
    char *url = source->url;
    const char *port = "22", *stops = ":";
    for (size_t i = 0; i < NITEMS(schemes); i++)
        if (has_prefix(source->url, schemes[i].scheme)) {
            url += strlen(schemes[i].scheme);
            port = schemes[i].port;
            stops = "/";
        }
    char *path = url + strcspn(url, stops), *at = memchr(url, '@', (size_t)(path - url));
    /* A password would be kept beside the plugin, where tools can read it. */
    if (*path == '\0' || has_prefix(path, "://") || (at && has_prefix(source->url, "http")))
        return NULL;
    AUTO_FREE char *host =
        at ? xstrndup(at + 1, (size_t)(path - at) - 1) : xstrndup(url, (size_t)(path - url));
    bool has_port = strchr(host, ':') && !has_suffix(host, "]");
    source->host = has_port ? xstrdup(host) : xasprintf("%s:%s", host, port);
    return host_entry_fault(source->host) || strpbrk(host, "*/") ? NULL : path;
}

bool source_parse(const struct call *call, const char *text, struct source *source, char **cause) {
    if (*text && (strchr("./~", *text) || !strpbrk(text, "/:"))) {
        AUTO_FREE char *named = path_normal(text, call->cell->workspace, call->cell->home);
        *source = (struct source){ xstrdup(named) };
        /* Not as in ./C#, or ./C#/plugin. */
        if (strchr(named, '#') && !strchr("/", strrchr(named, '#')[1]))
            source->inner = take_suffix(strrchr(named, '#'), '#');
        source->url = xstrdup(named);
        source->directory = xstrdup(named);
        return true;
    }
    bool shorthand =
        fnmatch("+([-_.[:alnum:]])/+([-_.[:alnum:]])?([@#]*)", text, FNM_EXTMATCH) == 0;
    *source = (struct source){ xstrdup(text),
        xasprintf("%s%s", shorthand ? "https://github.com/" : "", text), .is_git = true };
    source->inner = take_suffix(source->url, '#');
    bool local = has_prefix(source->url, "file:///");
    char *path = local ? source->url + strlen("file://") : find_host(source);
    source->ref = path ? take_suffix(path, '@') : NULL;
    if (local)
        source->directory = path_clean(path, "/");
    if (path == NULL || *text == '-' ||
        (source->ref && (strchr("-+", *source->ref) || strchr(source->ref, ':'))))
        return fail(cause,
            "a plugin comes from ./DIRECTORY, or from OWNER/REPO or a git URL without a password, "
            "with an optional @REF and #SUBDIRECTORY");
    return true;
}

static bool collect(void *output, int stream, const char *data, size_t len) {
    if (((struct buf *)output)->len < OUTPUT_LIMIT)
        buf_add(output, data, len);
    return true;
}

bool source_git(struct call *call, const char *top, const char *const *words, char **output) {
    AUTO_STRV struct strv argv = { 0 };
    AUTO_BUF struct buf text = { 0 };
    AUTO_FREE char *program = process_find(call, "git");
    AUTO_CLOSE int directory = open(top, O_PATH | O_DIRECTORY | O_CLOEXEC);
    strv_add_all(
        &argv, WORDS("git", "-c", "core.hooksPath=/dev/null", "-c", "core.autocrlf=false"));
    strv_add_all(&argv, words);
    struct process git = { .program = program,
        .argv = strv_items(&argv),
        .directory = &directory,
        .timeout_ms = GIT_TIMEOUT_MS,
        .read = collect,
        .context = &text };
    process_run(call, &git);
    buf_truncate(&text, text.len - has_suffix(buf_text(&text), "\n"));
    xreplace(output, git.ending == ENDED_TIMEOUT ? "it took too long" : buf_text(&text));
    return git.ending == ENDED_EXIT && git.code == 0;
}

bool source_fetch(struct call *call, struct source *source, char **cause) {
    AUTO_FREE char *said = NULL;
    if (!source->is_git)
        return (source->top = path_resolve(source->directory, "/")) ||
            fail(cause, "cannot read %s: %m", source->directory);
    AUTO_FREE char *made = path_join(call->cell->output_directory, "plugin-XXXXXX");
    if (!file_make_directories(call->cell->output_directory) || !mkdtemp(made) ||
        !(source->top = path_resolve(made, "/")))
        return fail(cause, "cannot make a directory to fetch into: %m");
    const char *top = source->top, *ref = source->ref ? source->ref : "HEAD";
    /* A server of plain files cannot give a single commit. */
    bool fetched = source_git(call, top, WORDS("init", "-q", "--template="), &said) &&
        (source_git(call, top, WORDS("fetch", "-q", "--depth=1", "--", source->url, ref), &said) ||
            (strstr(said, "dumb http") &&
                source_git(call, top, WORDS("fetch", "-q", "--", source->url, ref), &said))) &&
        source_git(call, top, WORDS("checkout", "-q", "FETCH_HEAD"), &said) &&
        source_git(call, top, WORDS("rev-parse", "HEAD"), &source->commit);
    return fetched || fail(cause, "cannot fetch %s: %s", source->text, said);
}

void source_free(struct source *source) {
    if (source->is_git && source->top)
        bundle_remove(source->top);
    free(source->text);
    free(source->url);
    free(source->directory);
    free(source->host);
    free(source->ref);
    free(source->inner);
    free(source->top);
    free(source->commit);
}
