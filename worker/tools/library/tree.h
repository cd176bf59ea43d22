/* All of a plugin's files, read once, so that what is shown of them is what is installed. */
#pragma once

#include "worker/tools/call.h"

#define AUTO_TREE __attribute__((cleanup(tree_free)))

/* As in JOB_INSTALL. Zero is empty. */
struct tree {
    struct strv files; /* pairs: relative path; size, after an x if it can be run */
    struct buf bytes;
};

/* Reads a resolved directory. A link counts as what it leads to, which must be within bounds. */
bool tree_read(
    struct call *call, const char *top, const char *bounds, struct tree *tree, char **cause);
void tree_add(struct tree *tree, const char *name, const struct buf *contents, bool runs);
/* A file's contents, with NULL data if there is no such file. */
struct bytes tree_get(const struct tree *tree, const char *name);
char *tree_digest(const struct tree *tree, char digest[HASH_TEXT_SIZE]);
/* Appends "+ NAME", "- NAME" or "~ NAME" for each file that is new, gone or changed. */
void tree_compare(const struct tree *old, const struct tree *new, struct strv *changes);
void tree_free(struct tree *tree);
/* Removes a directory, following no link. */
void tree_remove(const char *path);
