/* The cell's first process, from which every job is forked. */
#pragma once

/* Runs in the keeper's child. It reads only the keeper, on socket. */
_Noreturn void init_run(int socket, const char *output_directory);
/* Ends the calling job. The last one, if it is alone, is taken down with the cell. */
_Noreturn void init_end_job(void);
