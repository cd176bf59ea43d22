/* The run job: one command, on the streams of "kigi sandbox run". */
#pragma once

#include "worker/tools/job.h"

_Noreturn void run_command(int socket, const struct job_context *context);
