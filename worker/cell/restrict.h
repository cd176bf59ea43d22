/* What init gives up once, for itself and every job and command after it. Failure is fatal. */
#pragma once

#include "lib/landlock.h"

#define RESTRICT_CHANGES \
    (LANDLOCK_ALL & \
        ~(LANDLOCK_READ | LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_DEVICE_IOCTL | \
            LANDLOCK_UNIX_CONNECT))
#define CALL_FCHMODAT2 452

/* The seccomp filter. It leaves the calls that entering the view needs. */
void restrict_calls(void);
/* Landlock and capabilities, once inside the view. */
void restrict_files(void);
/* Its parts: a ruleset that allows the plan's changes, with or without temporary files. */
int restrict_changes(uint64_t also_denied, bool temp);
void restrict_capabilities(void);
/* The last step before a command's exec. */
void restrict_command(void);
