/*
 * Preloaded into the real kigi-agent. Logs what the process can do before main(), as a control, and
 * again when it first reads input.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool opened(int fd) {
    return fd >= 0 && close(fd) == 0;
}

static bool forked(void) {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0 && waitpid(child, NULL, 0) != 0;
}

static void probe(const char *moment) {
    dprintf(STDERR_FILENO, "%s: file=%d inet=%d unix=%d fork=%d\n", moment,
        opened(open("/etc/passwd", O_RDONLY | O_CLOEXEC)), opened(socket(AF_INET, SOCK_STREAM, 0)),
        opened(socket(AF_UNIX, SOCK_STREAM, 0)), forked());
}

__attribute__((constructor)) static void before_main(void) {
    probe("before main");
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags) {
    static bool probed;
    if (!probed)
        probe("at first input");
    probed = true;
    return syscall(SYS_recvmsg, fd, message, flags);
}
