/* Finds paths in error messages, and asks the cell whether the sandbox is to blame. */
#include "worker/tools/blocked.h"

#include <sys/stat.h>

#include "worker/tools/path.h"

#define PATHS_CHECKED 64
#define PATHS_REPORTED 3

/* A hidden file looks absent, a masked one unreadable, and a guarded one read-only or busy. */
static const struct symptom {
    const char *phrase;
    bool read, write;
} symptoms[] = {
    { "read-only file system", false, true },
    { "permission denied", true, true },
    { "operation not permitted", true, true },
    { "device or resource busy", false, true },
    { "no such file", true, false },
    { "directory nonexistent", true, false },
};

/* What needs more than any grant can give. */
static const struct {
    const char *phrase, *what;
} unconfinable[] = {
    { "/run/docker.sock", "Docker (whoever reaches its daemon controls the whole machine)" },
    { "\"no new privileges\" flag", "sudo (nothing in the sandbox can gain privileges)" },
    { "sudo must be owned by uid 0", "sudo (nothing in the sandbox can gain privileges)" },
};

struct scan {
    struct call *call;
    struct strv checked;
    size_t reported;
};

bool blocked_report(struct call *call, const char *path, bool write) {
    AUTO_FREE char *reason = NULL;
    AUTO_FREE char *grant = NULL;
    if (!call->cell->enabled || !call->cell->blocks(path, write, &reason, &grant))
        return false;
    chan_send(call->chan, JOB_BLOCKED, TEXT(reason), TEXT(grant));
    return true;
}

static void check_word(struct scan *scan, const struct symptom *symptom, const char *word) {
    if (scan->checked.len >= PATHS_CHECKED || scan->reported >= PATHS_REPORTED)
        return;
    AUTO_FREE char *path = path_resolve(word, scan->call->cell->workspace);
    if (path == NULL || strv_has(&scan->checked, path))
        return;
    strv_add(&scan->checked, path);
    scan->reported += (symptom->read && blocked_report(scan->call, path, false)) ||
        (symptom->write && blocked_report(scan->call, path, true));
}

static bool is_program(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && (info.st_mode & S_IXOTH);
}

/* Adds what stands in quotes as one word, since it may hold spaces. Blanks it out in line. */
static void take_quoted(char *line, const char *open, const char *close, struct strv *words) {
    for (char *start = line, *end; (start = strstr(start, open)); start++) {
        bool apostrophe = start > line && !strchr(" (=", start[-1]);
        if (apostrophe || !(end = strstr(start + strlen(open), close)))
            continue;
        const char *text = start + strlen(open);
        strv_adopt(words, xstrndup(text, (size_t)(end - text)));
        memset(start, ' ', (size_t)(end - start) + strlen(close));
    }
}

static void check_line(struct scan *scan, const struct symptom *symptom, const char *line) {
    AUTO_FREE char *rest = xstrndup(line, 2048);
    AUTO_STRV struct strv words = { 0 };
    take_quoted(rest, "'", "'", &words);
    take_quoted(rest, "\"", "\"", &words);
    take_quoted(rest, "\u2018", "\u2019", &words);
    take_quoted(rest, "`", "`", &words);
    strv_split(&words, rest, " \t\r:,;()[]<>");
    STRV_EACH (word, &words) {
        bool speaker = has_prefix(line, word) && is_program(word);
        if (strpbrk(word, "/.") && !has_prefix(word, "//") && !speaker)
            check_word(scan, symptom, word);
    }
}

void blocked_scan(struct call *call, const char *output, bool failed) {
    struct scan scan = { .call = call };
    AUTO_STRV struct strv lines = { 0 };
    strv_split(&lines, call->cell->enabled ? output : "", "\n");
    STRV_EACH (line, &lines)
        for (size_t i = 0; i < NITEMS(symptoms); i++)
            if (strcasestr(line, symptoms[i].phrase))
                check_line(&scan, &symptoms[i], line);
    for (size_t i = 0; failed && call->cell->enabled && i < NITEMS(unconfinable); i++)
        if (strstr(output, unconfinable[i].phrase))
            chan_send(call->chan, JOB_BLOCKED, TEXT(unconfinable[i].what),
                TEXT("the model can ask, with request_access, to run one command "
                     "outside"));
    strv_free(&scan.checked);
}
