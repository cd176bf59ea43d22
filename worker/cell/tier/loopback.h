/* A loopback network of the cell's own, made of TCP sockets on the host's. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

/* A TCP socket that only this cell's connections can reach, or -1. flags are socket(2)'s. */
int loopback_socket(int flags);
/* Whether a command may name this address at all. */
bool loopback_covers(const struct sockaddr_in *address);
/* Each returns 0 or -errno, as the call would. The socket must not block. */
int loopback_bind(int fd, struct sockaddr_in address);
int loopback_connect(int fd, struct sockaddr_in address);
