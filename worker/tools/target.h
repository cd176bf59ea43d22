/* The file or directory that a call names. Each function fails the call when it cannot go on. */
#pragma once

#include <sys/stat.h>

#include "worker/tools/call.h"

/* Larger files can be read in parts, but have no hash and cannot be edited. */
#define EDIT_LIMIT (16U << 20)
#define EDIT_LIMIT_TEXT "16 MiB"

struct target {
    const char *path;  /* resolved */
    const char *shown; /* the same, relative to the workspace if it lies there */
    int fd;            /* open for reading, or -1 if nothing is there */
    struct stat info;
    struct buf content;
    bool whole; /* content holds all of the file, and the call its hash */
};

/* Resolves the path that the model gave, and opens the regular file or directory there, if any. */
void target_find(struct call *call, const char *named, struct target *target);
/* The same, for one that must exist. */
void target_require(struct call *call, const char *named, struct target *target);
/* Reads the file, or only its start if it is over the limit. */
void target_load(struct call *call, struct target *target);
/* Opens it again, following no link. It must be the same file. Returns whether it was modified. */
bool target_reopen(struct call *call, struct target *target);
bool target_modified(const struct stat *before, const struct stat *after);
/* "UTF-16 text" or "a binary file" if the content is not for reading as text, or else NULL. */
const char *target_unreadable(const struct target *target);

_Noreturn void target_fail(struct call *call, const struct target *target, bool write, int error);
_Noreturn void target_fail_changed(struct call *call, const struct target *target);
