/* What a project seems to need of the person, and the environment that follows from it. */
#pragma once

#include "worker/tools/job.h"

/* The offers job: see lib/protocol/job.def. */
_Noreturn void offer_run(int socket, const struct job_context *context);
/* Appends the words that put a command under the project's .envrc, if that is trusted. */
void offer_envrc_prefix(struct strv *argv);
/* For a command outside the sandbox: drops each part of a variable that leads to tools' files. */
void offer_sift(struct strv *pairs);
