/* Starting a command without copying the job's memory first. */
#pragma once

#include <sys/types.h>

/*
 * Runs become() in a child, which must exec or _exit, and returns once it has: its process id, or
 * -1. Until then the child uses the caller's memory. The caller has one thread and no handlers.
 */
pid_t spawn_child(void (*become)(const void *context), const void *context);
