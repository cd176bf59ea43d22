#include "netproxy/keyd/launcher.h"

#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/chan.h"
#include "lib/log.h"
#include "lib/role.h"

static struct chan *launcher;
static char *uplink_path;

/* A directory service may be slow to answer, so each name is looked up in a process of its own. */
static _Noreturn void become_uplink(uid_t user, int socket) {
    static const struct peer nobody = { "kigi-keyd" };
    const struct passwd *account = getpwuid(user);
    chan_send(chan_new(socket, &nobody, NULL, NULL), LAUNCHER_USER,
        TEXT(account ? account->pw_name : ""));
    if (account == NULL || dup2(socket, ROLE_FD) < 0 || fcntl(ROLE_FD, F_SETFD, 0) < 0 ||
        close_range(ROLE_FD + 1, ~0U, 0) < 0)
        _exit(1);
    execve(uplink_path, (char *const *)WORDS("kigi-uplink"), (char *const[]){ NULL });
    fatal("cannot start %s: %m", uplink_path);
}

static bool on_launch(void *context, struct msg *msg) {
    uid_t user = (uid_t)msg_num(msg);
    AUTO_CLOSE int socket = msg_fd(msg);
    if (fork() == 0)
        become_uplink(user, socket);
    return true;
}

static _Noreturn void serve(int socket) {
    static const struct route routes[] = { { KEYD_LAUNCH, ANY_STATE, on_launch }, { 0 } };
    static const struct peer peer = { "kigi-keyd", routes };
    /* This takes the listener's place. */
    if (dup2(socket, ROLE_FD) < 0 || close_range(ROLE_FD + 1, ~0U, 0) < 0)
        fatal("cannot set up the launcher: %m");
    signal(SIGCHLD, SIG_IGN);
    struct chan *service = chan_new(ROLE_FD, &peer, NULL, NULL);
    while (chan_wait(service, -1))
        continue;
    _exit(0);
}

void launcher_start(void) {
    static const struct peer peer = { "the launcher" };
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (self == NULL)
        fatal("cannot find the running program through /proc: %m");
    uplink_path = xasprintf("%s/kigi-uplink", dirname(self));
    int ends[2];
    pid_t pid = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (pid = fork()) < 0)
        fatal("cannot start the launcher: %m");
    if (pid == 0)
        serve(ends[1]);
    close(ends[1]);
    launcher = chan_new(ends[0], &peer, NULL, NULL);
}

int launcher_launch(uid_t user) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    chan_send(launcher, KEYD_LAUNCH, NUM(user), FD(ends[1]));
    close(ends[1]);
    return ends[0];
}

int launcher_fd(void) {
    return chan_fd(launcher);
}
