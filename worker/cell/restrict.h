/* What init gives up once, for itself and every job and command after it. Failure is fatal. */
#pragma once

#include <linux/filter.h>

#include "lib/landlock.h"
#include "worker/cell/plan.h"

#define RESTRICT_CHANGES \
    (LANDLOCK_ALL & \
        ~(LANDLOCK_READ | LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_DEVICE_IOCTL | \
            LANDLOCK_UNIX_CONNECT))
#define CALL_FCHMODAT2 452

/* From worker/filters: for tools, for those of the safe list, and for the reader of settings. */
extern const struct sock_fprog filter_working, filter_inspecting, filter_reading;

/* The tools' seccomp filter. It leaves the calls that entering the view needs. */
void restrict_calls(void);
void restrict_calls_to(const struct sock_fprog *filter);

/* A Landlock ruleset that allows the plan's changes, with or without temporary files. */
int restrict_changes(uint64_t also_denied, bool temp);
/* The cell's own such ruleset, filled with a handle on each place while the view is built. */
int restrict_new_rules(void);
void restrict_add_place(int rules, const struct place *place, int fd);
/* Enforces and closes a ruleset, and drops all capabilities. */
void restrict_files(int rules);
void restrict_capabilities(void);
/* The slow half of that, which leaves the caller its own and so may come early. */
void restrict_inheritance(void);
/* The last step before a command's exec. */
void restrict_command(void);
