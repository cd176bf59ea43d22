/* Self-confinement of a helper program: Landlock, then a seccomp allowlist. */
#pragma once

#include <stdbool.h>

/* With every member zero, a process can use the descriptors it holds and nothing else. */
struct confinement {
    const char *const *readable; /* files and directories, NULL-terminated */
    const char *const *writable; /* directories, NULL-terminated */
    const char *calls;           /* further system calls, between spaces */
    bool dials;                  /* IPv4 and IPv6 sockets, and the resolver's files and threads */
    bool without_etc; /* of the resolver's files, only its modules and what readable names */
    bool connected;   /* libcurl on a socket that it is handed; connect() is a no-op */
    bool accepts;     /* connections, on listeners that it is handed */
    bool terminal;    /* modes and size of its terminal, but never its input queue */
};

/* Irreversible; failure is fatal. A forbidden system call fails with EPERM. */
void confine(const struct confinement *allowed);
