/* The plan as Landlock rules, where there is no view to hide anything. Failure is fatal. */
#pragma once

/* Stops at any rule that would take a mount to enforce. */
void fence_check_plan(void);
/* Leaves the keeper the cell's rights to write, and the session's directory. */
void fence_keeper(const char *session);
/* In init: limits reading, and keeps signals and abstract sockets inside the cell. */
void fence_reads(void);
/* Before a command's exec: puts the jobs, which the broker has to see into, out of its reach. */
void fence_command(void);
