/*
 * The system calls that Landlock does not cover stop in the kernel, and the keeper makes them
 * instead, from its own copy of the arguments. None is ever continued: the caller could have
 * changed its memory or its descriptors in the meantime.
 */
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include "lib/util.h"

/* A handler's result when it has answered already, or will. */
#define REQUEST_ANSWERED INT32_MIN

struct event_base;

struct request {
    uint64_t id, argument[6];
    pid_t thread;
};

/* A handler returns the call's result, which is -errno for a failure. */
struct brokered {
    int call;
    int (*handle)(const struct request *request);
};

/* Each ends with a NULL handler. */
extern const struct brokered metadata_calls[], socket_calls[];

/* In init: installs the filter, and returns the descriptor on which its requests arrive. */
int broker_filter(void);
/* In the keeper: takes that descriptor. */
void broker_start(struct event_base *base, int fd);
/* A listener for the proxy, which the cell alone reaches, at that port of its loopback. Or -1. */
int broker_listen(int port);
/* A connection, perhaps still under way, to the cell's server at that port. Or -1. */
int broker_visit(int port);

/* Whether the caller still waits, and so whether its thread id still means it. */
bool request_is_live(const struct request *request);
void request_answer(const struct request *request, int result);
bool request_read(const struct request *request, uint64_t address, void *data, size_t size);
/* Reads a string of fewer than size bytes. Returns 0 or -errno. */
int request_read_text(const struct request *request, uint64_t address, char *text, size_t size);
/* A number in a file of the caller's /proc directory, such as "Umask:" in "status". Or -1. */
long request_fact(const struct request *request, const char *file, const char *label, int base);
/*
 * An O_PATH handle on what path means to the caller, from its descriptor directory. An empty path
 * is that descriptor itself. Returns -errno on failure.
 */
int request_open(const struct request *request, int directory, const char *path, int flags);
/* Gives the caller a copy of fd, in place of that descriptor or, for -1, as the call's result. */
int request_give(const struct request *request, int fd, int replaced, bool close_on_exec);
/* Calls step every few milliseconds, until it has answered or the caller has gone. Takes both. */
int request_retry(const struct request *request, int (*step)(int, int), int first, int second);

/* Whether the file lies where the cell can write. */
bool broker_may_change(int fd);
/* The name of one of the keeper's descriptors, valid until the next call. */
const char *broker_path(int fd);
/* 0, or -errno if result is negative. */
int broker_result(long result);
