/* Landlock, including what is newer than the build machine's headers. Failure is fatal. */
#pragma once

#include <linux/landlock.h>
#include <stdbool.h>
#include <stdint.h>

#define LANDLOCK_TRUNCATE (1ULL << 14)
#define LANDLOCK_DEVICE_IOCTL (1ULL << 15)
#define LANDLOCK_UNIX_CONNECT (1ULL << 16)
#define LANDLOCK_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define LANDLOCK_ALL ((1ULL << 17) - 1)

/* The kernel's ABI version, or 0 without Landlock. */
int landlock_abi(void);
void landlock_require(void);
/*
 * A ruleset that denies those of the rights that this kernel knows. A scoped one also keeps
 * signals and abstract sockets inside the domain. Returns -1 if there is nothing to enforce.
 */
int landlock_new(uint64_t rights, bool scoped);
/* Grants rights on or below fd, which may be a file. They must be ones that the ruleset denies. */
void landlock_allow_fd(int ruleset, int fd, uint64_t rights);
/* The same by path. One that cannot be opened is passed over. */
void landlock_allow(int ruleset, const char *path, uint64_t rights);
/* Sets no_new_privs, enforces the ruleset and closes it. */
void landlock_enforce(int ruleset);
