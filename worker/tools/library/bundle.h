/* All of a plugin's files, read once, so that what is shown of them is what is installed. */
#pragma once

#include "worker/tools/call.h"

#define AUTO_BUNDLE __attribute__((cleanup(bundle_free)))

/* As in JOB_INSTALL. Zero is empty. */
struct bundle {
    struct strv files; /* pairs: relative path; size, after an x if it can be run */
    struct buf bytes;
};

/*
 * Reads a resolved directory. A link counts as what it leads to, which must be within bounds, and a
 * script that the call was given as its approved copy.
 */
bool bundle_read(
    struct call *call, const char *top, const char *bounds, struct bundle *bundle, char **cause);
/* Into a new directory. */
bool bundle_write(const struct bundle *bundle, const char *top);
void bundle_add(struct bundle *bundle, const char *name, const struct buf *contents, bool runs);
/* A file's contents, with NULL data if there is no such file. */
struct bytes bundle_get(const struct bundle *bundle, const char *name);
char *bundle_digest(const struct bundle *bundle, char digest[HASH_TEXT_SIZE]);
/* Appends "+ NAME", "- NAME" or "~ NAME" for each file that is new, gone or changed. */
void bundle_compare(const struct bundle *old, const struct bundle *new, struct strv *changes);
void bundle_free(struct bundle *bundle);
/* Removes a directory, following no link. */
void bundle_remove(const char *path);
