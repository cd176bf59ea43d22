/* The kernel only says no. The plan and a few probes tell which rule it was. */
#include "worker/cell/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/json.h"
#include "policy/glob.h"
#include "policy/host.h"
#include "worker/cell/gitfile.h"
#include "worker/cell/grant.h"
#include "worker/cell/plan.h"
#include "worker/cell/tier/tier.h"
#include "worker/cell/work/setting.h"

static const char *const template_words[] = { "example", "sample", "template", "dist", "defaults",
    "tmpl", "tpl", "schema", NULL };
static const char *const git_controls[] = { "*/.git", "*/.git/config", "*/.git/config.worktree",
    "*/.git/commondir", "*/.git/hooks", "*/.git/hooks/*", NULL };

bool explain_is_open_env(const char *path) {
    const struct place *place = plan_find(path);
    AUTO_STRV struct strv words = { 0 };
    strv_split(&words, path_name(path), ".-_");
    STRV_EACH (word, &words)
        for (const char *const *known = template_words; *known; known++)
            if (strcasecmp(word, *known) == 0)
                return true;
    AUTO_FREE char *parent = path_parent(path);
    bool at_top = streq(parent, plan.sandbox.workspace) || streq(parent, plan.repository);
    return (place->granted && streq(place->path, path)) ||
        (at_top && setting_allows(path_name(path)));
}

bool explain_is_secret_env(const char *path) {
    const char *name = path_name(path);
    if ((!streq(name, ".env") && !has_prefix(name, ".env.")) ||
        plan.sandbox.reads == READ_BUT_KIGI || explain_is_open_env(path))
        return false;
    AUTO_FREE char *parent = path_parent(path);
    STRV_EACH (project, &plan.projects)
        if (path_within(path, project))
            return true;
    return streq(parent, plan.repository);
}

static const char *find_rule(const struct strv *rules, const char *path) {
    STRV_EACH (rule, rules)
        if (glob_covers(rule, path))
            return rule;
    return NULL;
}

static const char *find_holder(const struct strv *directories, const char *path) {
    STRV_EACH (directory, directories)
        if (path_within(path, directory))
            return directory;
    return NULL;
}

/* The secret that holds path, unless a grant below it shows path. */
static const char *find_secret(const char *path) {
    const struct place *place = plan_find(path);
    STRV_EACH (secret, &plan.secret)
        if (path_within(path, secret) &&
            !(place->granted && path_within(place->path, secret) && !streq(place->path, secret)))
            return secret;
    return NULL;
}

bool explain_is_denied(const char *path) {
    struct stat info;
    return plan.sandbox.enabled &&
        (find_rule(&plan.deny, path) || find_secret(path) ||
            (explain_is_secret_env(path) && (stat(path, &info) < 0 || !S_ISDIR(info.st_mode))));
}

static char *grant_for(const struct trail *trail, bool write) {
    /* A file is replaced through its directory, but a whole home is no small grant. */
    AUTO_FREE char *parent = path_parent(trail->path);
    bool alone = !write || (trail->exists && S_ISDIR(trail->info.st_mode)) ||
        path_within(plan.home, parent) || explain_is_secret_env(trail->path);
    const char *path = alone ? trail->path : parent;
    struct buf grant = { 0 };
    buf_puts(&grant, write ? "read_write = [" : "read_only = [");
    json_quote(&grant, path, strlen(path));
    buf_putc(&grant, ']');
    return buf_take(&grant);
}

/* Reasons that no grant overrides. */
static char *absolute_reason(const char *given, const struct trail *trail, bool write) {
    const char *path = trail->path, *rule = NULL;
    if ((rule = find_rule(&plan.deny, path)) || (rule = find_rule(&plan.deny, given)))
        return xasprintf("the sandbox denies %s", rule);
    if ((rule = find_secret(path)))
        return xasprintf("%s is kept from sandboxed commands under every profile", rule);
    if (find_holder(&plan.hidden, path))
        return xstrdup("it holds keys, which the sandbox hides");
    if (!write)
        return NULL;
    if ((rule = find_holder(&plan.sealed, path)) && !grant_is_state(path))
        return xasprintf("%s is sealed, because kigi runs or obeys it", rule);
    if ((rule = find_rule(&plan.protect, path)))
        return xasprintf("the sandbox protects %s from changes", rule);
    if (plan.sandbox.inspect_only)
        return xstrdup("this call may only inspect, and can change nothing");
    AUTO_FREE char *existing = xstrndup(path, trail->found);
    bool guarded = access(existing, W_OK) < 0 && errno == EROFS;
    bool planted = !trail->exists && gitfile_matches(path, git_controls);
    if (plan_writes(path) && plan_guards_projects() && (guarded || planted) &&
        !explain_is_secret_env(path))
        return xstrdup("it tells git what to run outside the sandbox, so only the person "
                       "may change it");
    return NULL;
}

static char *grantable_reason(const struct trail *trail, bool write) {
    const struct place *place = plan_find(trail->path);
    bool file = trail->exists && !S_ISDIR(trail->info.st_mode);
    if (file && explain_is_secret_env(trail->path) && access(trail->path, R_OK) < 0)
        return xstrdup(".env files are hidden until the person allows them");
    if (place->kind == PLACE_EMPTY && tier_is_landlock() &&
        word_index(WORDS("/tmp", "/var/tmp", "/dev/shm"), place->path) >= 0)
        return xstrdup("without user namespaces there is no private one: use $TMPDIR");
    if (place->kind == PLACE_EMPTY && (!trail->exists || tier_is_landlock()) && !write)
        return xstrdup(plan.sandbox.reads == READ_SYSTEM
                ? "this profile shows only the workspace and system paths"
                : streq(place->path, plan.home)
                ? "the sandbox hides the home's dot-entries, and what came after its start"
                : "the sandbox hides this part of the machine");
    if (!write || place->kind == PLACE_WRITE || place->kind == PLACE_CACHE ||
        place->kind == PLACE_PRIVATE || place->kind == PLACE_TEMP || place->kind == PLACE_DEVICE ||
        place->kind == PLACE_PTS || place->kind == PLACE_PROC)
        return NULL;
    if (streq(place->path, plan.home))
        return xstrdup("the top of the home directory is read-only in the sandbox");
    return xstrdup(path_within(trail->path, plan.sandbox.workspace)
            ? "this part of the workspace is read-only under the sandbox's profile"
            : "it lies outside the directories that the sandbox can write");
}

static bool find_reason(const char *path, bool write, char **reason, char **grant) {
    if (!plan.sandbox.enabled)
        return false;
    AUTO_TRAIL struct trail trail = trail_follow(plan.sandbox.workspace, path);
    char *why = absolute_reason(path, &trail, write);
    bool grantable = why == NULL;
    if (why == NULL && (why = grantable_reason(&trail, write)) == NULL)
        return false;
    if (grantable && write && plan.sandbox.planning) {
        xreplace(&why, "plan mode, or the type of agent, keeps it read-only");
        grantable = false;
    }
    *reason = why;
    *grant = grantable && !streq(trail.path, "/") ? grant_for(&trail, write) : xstrdup("");
    return true;
}

bool explain_blocks(const char *path, bool write, char **reason, char **grant) {
    AUTO_FREE char *why = NULL;
    if (!find_reason(path, write, &why, grant))
        return false;
    *reason = xasprintf("%s %s (%s)", write ? "writing" : "reading", path, why);
    return true;
}

/* Tries it, short of changing anything. A missing file is judged by its directory. */
static bool probe(const struct trail *trail, bool write) {
    AUTO_FREE char *existing = xstrndup(trail->path, trail->found);
    if (!trail->exists || !S_ISREG(trail->info.st_mode))
        return access(existing, write ? W_OK : R_OK) == 0;
    AUTO_CLOSE int fd = open(existing, (write ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    return fd >= 0;
}

/* Sends the fact, and keeps the first reason for a refusal. */
static void report_access(struct chan *chan, const char *path, bool write, char *why[2]) {
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    AUTO_FREE char *reason = NULL;
    AUTO_FREE char *grant = NULL;
    bool allowed = probe(&trail, write);
    int cause = errno;
    /* What is hidden is missing in here, and a secret directory looks like an empty one. */
    bool conclusive = allowed && trail.exists && !S_ISDIR(trail.info.st_mode);
    if (!conclusive && find_reason(path, write, &reason, &grant))
        allowed = false;
    else if (!allowed)
        reason = xasprintf("%s, also without the sandbox", strerror(cause));
    chan_send(chan, JOB_FACT, TEXT(write ? "write" : "read"), TEXT(allowed ? "true" : "false"));
    if (why[0] == NULL && reason) {
        xreplace(&why[0], reason);
        xreplace(&why[1], grant);
    }
}

static const char *describe_open(const char *path) {
    if (!plan.sandbox.enabled)
        return "the sandbox is off";
    AUTO_TRAIL struct trail trail = trail_follow("/", path);
    enum place_kind kind = plan_find(trail.path)->kind;
    if (kind == PLACE_CACHE)
        return "the sandbox has this project's own cache here, not the host's files";
    if (kind == PLACE_PRIVATE || kind == PLACE_TEMP)
        return "the sandbox has its own temporary files here, not the host's";
    return "the sandbox can write here";
}

static void report_path(struct chan *chan, const char *given, const char *path) {
    char *why[2] = { NULL, NULL };
    chan_send(chan, JOB_FACT, TEXT("path"), TEXT(given));
    report_access(chan, path, false, why);
    report_access(chan, path, true, why);
    chan_send(chan, JOB_FACT, TEXT("reason"), TEXT(why[0] ? why[0] : describe_open(path)));
    chan_send(chan, JOB_FACT, TEXT("grant"), TEXT(why[1]));
    free(why[0]);
    free(why[1]);
}

/* By the policy in the arguments: a cell is kept when only the network differs from its own. */
static void report_host(struct chan *chan, const char *host, const struct strv *policy) {
    const char *refusal = pairs_get(policy, "refusal");
    AUTO_STRV struct strv hosts = { 0 };
    PAIRS_EACH (name, entry, policy)
        if (streq(name, "hosts"))
            strv_add(&hosts, entry);
    struct host parsed = { 0 };
    AUTO_FREE char *grant = xasprintf("--allow-host %s", host);
    bool valid = host_parse(&parsed, host, strlen(host), 443), connects = true;
    const char *reason = refusal ? refusal : "it is not on the allowlist";
    if (!plan.sandbox.enabled)
        reason = "the sandbox is off";
    else if (!refusal && valid && host_listed(&hosts, &parsed))
        reason = "it is on the allowlist";
    else if (!refusal && valid && streq(pairs_get(policy, "network"), "allow") &&
        host_classify(&parsed) == HOST_PUBLIC)
        reason = "any public host is allowed";
    else
        connects = false;
    chan_send(chan, JOB_FACT, TEXT("host"), TEXT(host));
    chan_send(chan, JOB_FACT, TEXT("connect"), TEXT(connects ? "true" : "false"));
    chan_send(chan, JOB_FACT, TEXT("reason"), TEXT(reason));
    if (!connects && !refusal)
        chan_send(chan, JOB_FACT, TEXT("grant"), TEXT(grant));
}

static bool on_job(void *context, struct msg *msg) {
    struct chan *chan = *(struct chan **)context;
    const struct strv *arguments = msg_list(msg);
    const char *given = pairs_text(arguments, "path");
    AUTO_FREE char *path = path_normal(given, plan.sandbox.workspace, plan.sandbox.home);
    struct stat info;
    if (strpbrk(given, ".:") && !strchr("./~", given[0]) && !host_entry_fault(given) &&
        lstat(path, &info) < 0 && errno == ENOENT)
        report_host(chan, given, arguments);
    else
        report_path(chan, given, path);
    chan_send(chan, JOB_RESULT, NUM(0), BYTES("", 0), TEXT(""), TEXT(""), BYTES("", 0));
    _exit(0);
}

void explain_run(int socket) {
    static const struct route routes[] = { { SUP_JOB, ANY_STATE, on_job }, { 0 } };
    static const struct peer peer = { "the supervisor", routes };
    static struct chan *chan;
    chan = chan_new(socket, &peer, &chan, NULL);
    while (chan_wait(chan, -1))
        continue;
    _exit(1);
}
