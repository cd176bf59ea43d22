/* Why a path is out of reach. The contracts of the callbacks are in worker/tools/job.h. */
#pragma once

#include <stdbool.h>

/* Whether a resolved path is a .env file that the policy hides. */
bool explain_is_secret_env(const char *path);
/* Whether it is a template, or was granted by name. */
bool explain_is_open_env(const char *path);
bool explain_is_denied(const char *path);
bool explain_blocks(const char *path, bool write, char **reason, char **grant);
/* The explain job. */
_Noreturn void explain_run(int socket);
