/* From a message to its content blocks. The files that it names are read in the sandbox. */
#pragma once

#include "lib/json.h"

/* The blocks are the callee's to delete. */
typedef void attach_done(cJSON *blocks);

/*
 * Calls done now or once every @path, @path:LINE and @path:FIRST-LAST has been read. One at a time.
 */
void attach_prepare(const char *text, attach_done *done);
void attach_add_resource(cJSON *blocks, const char *uri, const char *text);
