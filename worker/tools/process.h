/* Running a program for a job, and ending everything that it started. */
#pragma once

#include "worker/tools/call.h"

enum ending { ENDED_EXIT, ENDED_SIGNAL, ENDED_TIMEOUT, ENDED_BY_READER };
enum { STREAM_OUTPUT, STREAM_ERRORS, STREAM_COUNT };

struct process {
    const char *program;
    const char *const *argv;
    const char *const *environment; /* NULL: the cell's */
    const int *input;               /* NULL: /dev/null */
    const int *directory;           /* NULL: the workspace */
    bool read_only;                 /* it can change no file */
    bool errors_apart;              /* else standard error joins the output */
    int64_t timeout_ms;             /* the callbacks may change it */
    /* Returning false ends the process. */
    bool (*read)(void *context, int stream, const char *data, size_t len);
    /* If set, it is called when the supervisor has sent a message, and at wake_at unless 0. */
    void (*wake)(void *context);
    int64_t wake_at;
    void *context;
    /* A task lasts while anything can write its output, and returns after a hang-up too. */
    bool is_task;

    /* Set by process_run(). */
    enum ending ending;
    int code; /* the exit status or the signal */
    int pipe[STREAM_COUNT];
};

/*
 * Returns when the program itself has ended. What it left in the background lives on, unless it
 * was cut short. If the supervisor hangs up, ends all of it and exits.
 */
void process_run(struct call *call, struct process *process);
/* Whether something in the background can still write to the process's output. */
bool process_lingers(const struct process *process);
/* Goes on reading for as long as that lasts, so that no writer gets SIGPIPE. */
void process_drain(struct process *process);
/* A descriptor that reads as data, for input. */
int process_input(const struct buf *data);
/* The path of a program on PATH, for the caller to free. The project cannot supply it. */
char *process_find(const struct call *call, const char *name);
