/* The jobs that use the checkpoint store. Each has the option session, that session's directory. */
#pragma once

#include "worker/tools/call.h"

/*
 * Takes a checkpoint, whose name is the result's hash. Given the argument since, it sends a fact
 * edited for each path that differs from that checkpoint, and unlisted if there are too many.
 */
void checkpoint_run(struct call *call);
/*
 * The arguments arg: none, to list the prompts; or a prompt's number or undo, and then perhaps
 * files or conversation. A subcommand, which has the argument resume, gives the session first.
 */
void rewind_run(struct call *call);
/* Sends a patch, in git's format, of what has changed since a prompt: arg, or else the first. */
void patch_run(struct call *call);

/* For these jobs: the session's directory, and the person's words. */
const char *checkpoint_session(struct call *call);
void checkpoint_operands(const struct call *call, struct strv *operands);
/* The name of a file that is in the store while the session's files are half restored. */
char *checkpoint_restoring_mark(struct call *call);
