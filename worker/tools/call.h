/* One job's conversation with the supervisor, and the jobs themselves. */
#pragma once

#include "lib/chan.h"
#include "lib/file.h"
#include "worker/tools/job.h"

struct call {
    const struct job_context *cell;
    struct chan *chan;
    struct strv arguments, options;

    /* What a hook is given: the paths of approved scripts, their contents, and its uplink. */
    struct strv scripts;
    struct buf *copies;
    int uplink;

    int streams[3]; /* a server's input, output and log */
    bool has_streams;
    struct buf spawned; /* the sockets of jobs that are given to this one, as ints */

    /* The result, filled in as the job goes. */
    struct buf text;
    char hash[HASH_TEXT_SIZE];
    const char *image_type;
    struct bytes image;
    bool may_have_written;
    bool moved; /* to the background, by the person */
};

/* Waits for SUP_JOB. */
void call_begin(struct call *call, int socket, const struct job_context *cell);
/* Sends JOB_PREPARED with the call's hash, and returns only after SUP_COMMIT. diff may be NULL. */
void call_await_commit(struct call *call, const char *path, const struct buf *diff);
/* Sends JOB_CONFIRM, and returns only if the person agrees. */
void call_await_confirm(
    struct call *call, const char *title, const char *yes, const struct buf *what);
/* Returns only after SUP_COMMIT, for a job that has put its own question. */
void call_await_go(struct call *call);
/* Sends JOB_MATCHED, and returns only after SUP_HOOK_START. url and host may be NULL. */
void call_await_start(
    struct call *call, const char *url, const char *host, const struct strv *headers);
/* The socket of the oldest job that SUP_SPAWN has brought, or -1. */
int call_take_spawned(struct call *call);
/* Sends the result and hangs up. */
void call_report(struct call *call, int status);
/* Reports and exits. */
_Noreturn void call_finish(struct call *call, int status);
_Noreturn void call_fail(struct call *call, const char *format, ...) PRINTF(2, 3);
/* Appends a remark in brackets, on a line of its own, to the text for the model. */
void call_remark(struct call *call, const char *format, ...) PRINTF(2, 3);
/* Tells the person. */
void call_notice(struct call *call, const char *format, ...) PRINTF(2, 3);

/* Arguments. One that is missing or malformed fails the call. */
const char *call_text(struct call *call, const char *name) __attribute__((returns_nonnull));
int64_t call_number(struct call *call, const char *name, int64_t fallback);
bool call_flag(struct call *call, const char *name);

/*
 * Whether another agent's files of this kind, such as claude.rules, are read. NULL is kigi's own.
 */
bool call_compat(const struct call *call, const char *kind);
/* Whether the sandbox or a permission rule keeps the contents of a resolved path from the model. */
bool call_conceals(const struct call *call, const char *path);

/* A job that returns has succeeded. */
void edit_replace(struct call *call);
void edit_write(struct call *call);
void files_run(struct call *call);
void grep_run(struct call *call);
void hook_run(struct call *call);
void list_run(struct call *call);
void project_run(struct call *call);
void read_run(struct call *call);
void rules_run(struct call *call);
void scripts_run(struct call *call);
void difference_run(struct call *call);
void shell_run(struct call *call);
