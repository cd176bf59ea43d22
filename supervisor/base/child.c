#include "supervisor/includes.h"

#include <spawn.h>

const struct route child_no_routes[] = { { 0 } };

static struct spawned {
    const char *program;
    pid_t pid;
    int fd;
} preloaded[5];
static size_t preloaded_count;

int child_socketpair(int *theirs) {
    int ends[2];
    fatal_if(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0, "socketpair: %m");
    *theirs = ends[1];
    return ends[0];
}

static struct spawned spawn(const char *program, bool is_front) {
    AUTO_CLOSE int theirs = -1;
    struct spawned spawned = { program, 0, child_socketpair(&theirs) };
    /* Above the fixed descriptors, so that placing those cannot overwrite it. */
    AUTO_CLOSE int log = fcntl(launch.log_fd, F_DUPFD_CLOEXEC, ROLE_LOG_FD + 1);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, ROLE_FD);
    for (int fd = 0; fd <= STDERR_FILENO && !is_front; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (log >= 0 && !is_front)
        posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    if (log >= 0)
        posix_spawn_file_actions_adddup2(&actions, log, ROLE_LOG_FD);
    posix_spawn_file_actions_addclosefrom_np(&actions, ROLE_LOG_FD + (log >= 0));
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    /* In a session of its own, a helper has no terminal to read or to be interrupted from. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, is_front ? 0 : POSIX_SPAWN_SETSID);

    bool is_kigi = streq(program, CHILD_SUPERVISOR);
    const char *path = is_kigi ? launch.self : temp_path(program, launch.programs);
    /* So that a cell can look at the person's skills while it awaits its policy. */
    const char *home = streq(program, "kigi-worker") ? launch.home : NULL;
    errno = posix_spawn(&spawned.pid, path, &actions, &attributes,
        (char *const *)WORDS(program, home, launch.kigi_home),
        (char *const *)strv_items(is_front ? environment_for_terminal() : NULL));
    /* Another session that cannot start is no reason to end this one, or the leader. */
    fatal_if(errno && !is_kigi && !streq(program, "kigi-hub"), "cannot start %s: %m", path);
    if (errno)
        log_debug("cannot start %s: %m", path);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return spawned;
}

void child_preload(const char *program) {
    if (preloaded_count < NITEMS(preloaded))
        preloaded[preloaded_count++] = spawn(program, false);
}

struct child child_run(const char *program, const struct peer *peer, void *context, bool is_front) {
    size_t i = 0;
    while (i < preloaded_count && !streq(preloaded[i].program, program))
        i++;
    struct spawned spawned = i < preloaded_count ? preloaded[i] : spawn(program, is_front);
    if (i < preloaded_count)
        preloaded[i] = preloaded[--preloaded_count];
    log_debug("%s is process %d", program, spawned.pid);
    return (struct child){ spawned.pid, chan_new(spawned.fd, peer, context, launch_loop()) };
}

bool child_wait(struct chan *chan, unsigned state, int patience_ms) {
    while (chan_state(chan) == state && chan_wait(chan, patience_ms))
        continue;
    return chan_state(chan) != state;
}

void child_note_failure(void *context, const char *cause) {
    if (cause)
        failure("%s", cause);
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
