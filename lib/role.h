/* What every program but the supervisor does first. */
#pragma once

/* The socket to the supervisor, and the debug log (open only if there is one). */
#define ROLE_FD 3
#define ROLE_LOG_FD 4

/*
 * Makes the process non-dumpable, has it receive death_signal when its parent dies, ignores
 * SIGPIPE, and has fatal() send CHILD_FAILED on ROLE_FD.
 */
void role_start(const char *program, int death_signal);
