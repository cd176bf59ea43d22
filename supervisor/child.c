#include "supervisor/includes.h"

#include <spawn.h>

static struct spawned {
    const char *program;
    pid_t pid;
    int fd;
} preloaded[5];
static size_t preloaded_count;

void child_socketpair(int ends[2]) {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        fatal("socketpair: %m");
}

static struct spawned spawn(const char *program, bool front_end) {
    int ends[2];
    child_socketpair(ends);
    AUTO_CLOSE int theirs = ends[1];
    /* Above the fixed descriptors, so that placing those cannot overwrite it. */
    AUTO_CLOSE int log = fcntl(launch.log_fd, F_DUPFD_CLOEXEC, ROLE_LOG_FD + 1);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, ROLE_FD);
    for (int fd = 0; fd <= STDERR_FILENO && !front_end; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (log >= 0 && !front_end)
        posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    if (log >= 0)
        posix_spawn_file_actions_adddup2(&actions, log, ROLE_LOG_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, ROLE_LOG_FD + (log >= 0));
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    /* In a session of its own, a helper has no terminal to read or to be interrupted from. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, front_end ? 0 : POSIX_SPAWN_SETSID);

    AUTO_FREE char *path = xasprintf(
        "%s/%s", launch.programs, streq(program, CHILD_SUPERVISOR) ? "../../bin/kigi" : program);
    AUTO_STRV struct strv variables = { 0 };
    if (front_end)
        environment_for_terminal(&variables);
    pid_t pid = 0;
    errno = posix_spawn(&pid, path, &actions, &attributes, (char *const *)WORDS(program),
        (char *const *)strv_items(&variables));
    /* Another session that cannot start is no reason to end this one, or the leader. */
    if (errno && word_index(WORDS(CHILD_SUPERVISOR, "kigi-hub"), program) < 0)
        fatal("cannot start %s: %m", path);
    if (errno)
        log_debug("cannot start %s: %m", path);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return (struct spawned){ program, pid, ends[0] };
}

void child_preload(const char *program) {
    if (preloaded_count < NITEMS(preloaded))
        preloaded[preloaded_count++] = spawn(program, false);
}

struct child child_start_as(
    const char *program, const struct peer *peer, void *context, bool front_end) {
    size_t i = 0;
    while (i < preloaded_count && !streq(preloaded[i].program, program))
        i++;
    struct spawned spawned = i < preloaded_count ? preloaded[i] : spawn(program, front_end);
    if (i < preloaded_count)
        preloaded[i] = preloaded[--preloaded_count];
    log_debug("%s is process %d", program, spawned.pid);
    return (struct child){ spawned.pid, chan_new(spawned.fd, peer, context, launch.loop) };
}

struct child child_start(const struct peer *peer, void *context, bool front_end) {
    return child_start_as(peer->name, peer, context, front_end);
}

struct chan *child_spawn_job(
    struct chan *child, const char *name, const struct peer *peer, void *context) {
    int ends[2];
    child_socketpair(ends);
    chan_send(child, SUP_SPAWN, TEXT(name), FD(ends[1]));
    close(ends[1]);
    return chan_new(ends[0], peer, context, launch.loop);
}

int child_stop(struct child *child, bool finishes) {
    int status = 0;
    if (child->chan)
        shutdown(chan_fd(child->chan), SHUT_RDWR);
    chan_free(child->chan);
    if (child->pid > 0)
        kill(child->pid, finishes ? SIGCONT : SIGKILL);
    while (child->pid > 0 && waitpid(child->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    *child = (struct child){ 0 };
    return status;
}

void child_unload(void) {
    while (preloaded_count > 0) {
        close(preloaded[--preloaded_count].fd);
        child_stop(&(struct child){ .pid = preloaded[preloaded_count].pid }, false);
    }
}
