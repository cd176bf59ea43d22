/* What a cell gives to a job (see lib/protocol/job.def). Paths are absolute and normal. */
#pragma once

#include "lib/strv.h"

struct job_context {
    bool enabled; /* false with the sandbox off */
    /* The working directory, and the home directory as the environment spells it. */
    const char *workspace, *home;
    const char *kigi_home;
    /* NAME=value, NULL-terminated: the whole environment of a command. */
    const char *const *environment;
    /* For long outputs. The job can write here in every cell, and later jobs can read it. */
    const char *output_directory;

    /*
     * Whether the policy forbids reading path, going by its name. The project and rules jobs
     * start before such files are masked, so they must ask about each resolved path.
     */
    bool (*is_denied)(const char *path);
    /* Whether an absolute gitignore-style pattern matches path or one of its ancestors. */
    bool (*glob_covers)(const char *pattern, const char *path);
    /*
     * Whether the sandbox keeps path, which need not exist, from being read or written. If so,
     * stores what is refused, as in "writing PATH (why)", and the smallest grant that would
     * help, or "" if none would. The caller frees both.
     */
    bool (*blocks)(const char *path, bool write, char **reason, char **grant);
    /*
     * To be called after anything that may have written, and before JOB_RESULT. Sets aside git
     * control files that were planted, and appends a sentence about each.
     */
    void (*check_git)(struct strv *notices);
    /* Appends a notice for each file that others run unasked, if changed since last asked. */
    void (*changed_autorun)(struct strv *notices);
    /*
     * The last step between fork and exec of any program, once its standard streams are in
     * place: closes other descriptors and resets signals. Failure is fatal.
     */
    void (*confine_command)(void);
    /* Appends the words, if any, that go before those of the model's or the person's command. */
    void (*command_prefix)(struct strv *argv);
};

/*
 * Runs a job in the already confined child, in the workspace, and exits. The child leads its own
 * session, ignores SIGPIPE and blocks no signal. fatal() reports CHILD_FAILED on the socket.
 */
_Noreturn void job_run(const char *name, int socket, const struct job_context *context);
