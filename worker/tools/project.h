/* Where the project lies. */
#pragma once

#include "worker/tools/call.h"

/*
 * The top of the repository that holds the workspace, or else the workspace. The caller frees it.
 */
char *project_root(const struct call *call);
/* Whether directory/name is, or lies in, the user's own configuration of kigi or another agent. */
bool project_is_users(const struct call *call, const char *directory, const char *name);
/* Reads a file that may be a link. Returns why it cannot be read, or NULL; "" if it is absent. */
const char *project_read(const struct call *call, const char *path, size_t limit, struct buf *out);
/*
 * The root, if the project job would find no file and no other identity, or else NULL. It looks
 * only at names, so that the keeper may spare a launch that job.
 */
char *project_plain_root(const char *workspace);
