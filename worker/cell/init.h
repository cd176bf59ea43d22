/* The cell's first process, from which every job is forked. */
#pragma once

#include <stdbool.h>

/* Runs in the keeper's child. It reads only the keeper, on socket. */
_Noreturn void init_run(int socket, const char *output_directory, bool listens);
/* Waits for leave to touch any file, takes the environment and enters the workspace. */
void init_begin_job(void);
/* Ends the calling job. The last one, if it is alone, is taken down with the cell. */
_Noreturn void init_end_job(void);
