/* Nothing can be mounted in this tier, so the cell's own places are directories on the host. */
#include "worker/cell/tier/tier.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "lib/file.h"
#include "lib/frame.h"
#include "lib/landlock.h"
#include "lib/log.h"
#include "lib/role.h"
#include "worker/cell/plan.h"
#include "worker/cell/restrict.h"
#include "worker/cell/tier/fence.h"
#include "worker/cell/tier/loopback.h"

#define ABI_WITH_TRUNCATE 3
#define ABI_WITH_SCOPES 6

/*
 * The variable that leads a program to each of the project's caches, and what surrounds the path.
 */
static const struct {
    const char *cache, *variable, *before, *after;
} cache_variables[] = {
    { "xdg", "XDG_CACHE_HOME", "", "" },
    { "npm", "npm_config_cache", "", "" },
    { "pnpm", "PNPM_HOME", "", "" },
    { "yarn", "YARN_GLOBAL_FOLDER", "", "" },
    { "bun", "BUN_INSTALL_CACHE_DIR", "", "" },
    { "cargo", "CARGO_HOME", "", "" },
    { "go", "GOPATH", "", "" },
    { "gradle", "GRADLE_USER_HOME", "", "" },
    { "maven", "MAVEN_OPTS", "-Dmaven.repo.local=", "/repository" },
    { "nuget", "NUGET_PACKAGES", "", "/packages" },
};

static char *refusal;
static struct strv variables; /* pairs */
/* The session's directory holds its temporary files, and a directory of each cell's own. */
static char *session, *own;
static int session_lock = -1;
static pid_t keeper;

void tier_refuse(const char *step) {
    /* A filter or a security module, a limit of zero, or a kernel that was built without. */
    bool refused = errno == EPERM || errno == EACCES || errno == ENOSPC || errno == EUSERS ||
        errno == ENOSYS || errno == EINVAL;
    AUTO_FREE char *cause = xasprintf("%s: %m", step);
    if (!refused)
        fatal("cannot set up the sandbox: %s", cause);
    AUTO_BUF struct buf frame = { 0 };
    frame_encode(&frame, NULL, CELL_REFUSED, (struct field[]){ TEXT(cause), { 0 } });
    file_write_fd(ROLE_FD, frame.data, frame.len);
    _exit(1);
}

void tier_descend(const char *cause) {
    xreplace(&refusal, cause);
}

bool tier_is_landlock(void) {
    return refusal != NULL;
}

char *tier_describe(void) {
    return xasprintf(
        "This host refuses user namespaces (%s), so the sandbox can have only the landlock "
        "tier. It cannot keep commands from changing git's hooks and configuration or reading "
        ".env files in the workspace, or from seeing your other processes%s. For the full "
        "tier, allow unprivileged user namespaces: on Ubuntu, install kigi's package with its "
        "AppArmor profile; for a container, run kigi on its host.",
        refusal, landlock_abi() < ABI_WITH_SCOPES ? " and sending them signals" : "");
}

/* No command can write there any more, but one may have closed its directories. */
static void remove_tree(char *path) {
    FTS *tree = fts_open((char *[]){ path, NULL }, FTS_PHYSICAL | FTS_XDEV, NULL);
    for (FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_D)
            chmod(entry->fts_accpath, 0700);
        else if ((S_ISDIR(entry->fts_statp->st_mode) ? rmdir : unlink)(entry->fts_accpath) < 0)
            log_debug("cannot remove %s: %m", entry->fts_path);
    if (tree)
        fts_close(tree);
}

/* Each cell holds a shared lock on the session's directory, and the last one removes it. */
void tier_finish(void) {
    if (getpid() != keeper)
        return;
    keeper = 0;
    remove_tree(flock(session_lock, LOCK_EX | LOCK_NB) == 0 ? session : own);
}

static bool join_session(int handle) {
    struct stat info;
    AUTO_FREE char *link = xasprintf("/proc/self/fd/%d", handle);
    session_lock = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (flock(session_lock, LOCK_SH) == 0 && fstat(session_lock, &info) == 0 && info.st_nlink)
        session = path_read_link(link);
    if (session == NULL)
        cleanup_fd(&session_lock);
    return session != NULL;
}

static void begin_session(void) {
    for (const char *const *base = WORDS("/tmp", "/var/tmp", "/dev/shm"); *base; base++) {
        AUTO_FREE char *path = path_join(*base, "kigi-XXXXXX");
        AUTO_CLOSE int handle = mkdtemp(path) ? open(path, O_PATH | O_CLOEXEC) : -1;
        if (join_session(handle))
            return;
    }
    fatal("cannot create a directory for the sandbox in /tmp: %m");
}

static void make_directories(int handle) {
    if (!join_session(handle))
        begin_session();
    own = path_join(session, "cell-XXXXXX");
    plan.temp = path_join(session, "tmp");
    keeper = getpid();
    if (atexit(tier_finish) != 0 || mkdtemp(own) == NULL || !file_make_directories(plan.temp))
        fatal("cannot create a directory in %s: %m", session);
}

char *tier_relocate(const char *text) {
    struct buf moved = { 0 };
    for (const char *at; own && (at = strstr(text, PLAN_OWN_DIRECTORY "/"));) {
        buf_printf(&moved, "%.*s%s", (int)(at - text), text, own);
        text = at + strlen(PLAN_OWN_DIRECTORY);
    }
    buf_puts(&moved, text);
    return buf_take(&moved);
}

static void write_text(const struct place *place) {
    AUTO_FREE char *path = path_join(own, path_name(place->path));
    AUTO_FREE char *text = tier_relocate(place->source);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0 || !file_write_fd(fd, text, strlen(text)))
        fatal("cannot write %s: %m", path);
    if (streq(path_name(path), ".gitconfig"))
        pairs_set(&variables, "GIT_CONFIG_GLOBAL", path);
}

static void open_cache(const char *source) {
    mkdir(source, 0700);
    plan_put(source, PLACE_CACHE, source);
    for (size_t i = 0; i < NITEMS(cache_variables); i++) {
        AUTO_FREE char *value =
            xasprintf("%s%s%s", cache_variables[i].before, source, cache_variables[i].after);
        if (streq(cache_variables[i].cache, path_name(source)))
            pairs_set(&variables, cache_variables[i].variable, value);
    }
}

/* What the full tier would replace with something of the cell's own is closed instead. */
static void fit_places(void) {
    AUTO_STRV struct strv caches = { 0 };
    for (struct place *place = plan.places; place < plan.places + plan.count; place++) {
        if (place->kind == PLACE_TEXT)
            write_text(place);
        if (place->kind == PLACE_CACHE)
            strv_add(&caches, place->source);
        if (place->kind == PLACE_PROC)
            place->kind = PLACE_READ;
        else if (place->kind != PLACE_READ && place->kind != PLACE_WRITE &&
            place->kind != PLACE_DEVICE && place->kind != PLACE_LINK)
            place->kind = PLACE_EMPTY;
    }
    STRV_EACH (source, &caches)
        open_cache(source);
    AUTO_TRAIL struct trail terminals = trail_follow("/", "/dev/ptmx");
    plan_put(terminals.path, PLACE_DEVICE, NULL);
    plan_put(plan.temp, PLACE_TEMP, NULL);
    plan_put(own, PLACE_READ, NULL);
}

struct view tier_start(int temp) {
    if (landlock_abi() < ABI_WITH_TRUNCATE)
        fatal("this host refuses user namespaces (%s), and without them the sandbox needs "
              "Linux 6.2 or later: allow them, or run with --sandbox off",
            refusal);
    fence_check_plan();
    AUTO_CLOSE int trial = loopback_socket(0);
    if (trial < 0 && plan.sandbox.network != NETWORK_DENY)
        fatal("without user namespaces, the sandbox's network needs TCP MD5 signatures "
              "(%m): allow user namespaces, or run with --network deny");
    /* The broker acts for commands, so it must be able to do no more than they. */
    restrict_capabilities();
    /* Without a PID namespace, a command can kill init. Its orphans then come to the keeper. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    make_directories(temp);
    /* Git gives up at a configuration file that it may not read. */
    if (plan_find(plan.home)->kind == PLACE_EMPTY)
        pairs_set(&variables, "GIT_CONFIG_GLOBAL", "/dev/null");
    fit_places();
    fence_keeper(session);
    const int flags = O_PATH | O_CLOEXEC;
    return (struct view){ -1, open("/", flags), open(own, flags), open(session, flags) };
}

void tier_set_variables(struct strv *pairs) {
    PAIRS_EACH (name, value, &variables)
        pairs_set(pairs, name, value);
    for (size_t i = 1; own && i < pairs->len; i += 2) {
        AUTO_FREE char *moved = tier_relocate(pairs->item[i]);
        xreplace(&pairs->item[i], moved);
    }
}
