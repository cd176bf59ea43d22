/*
 * YAML, read by libyaml in a child of the job that holds one socket and can open nothing. The child
 * loads the library itself: linked into kigi-worker, it would slow every cell and every command.
 */
#pragma once

#include "lib/buf.h"
#include "lib/strv.h"

/* Appends a mapping as front_parse() describes it. A cause counts lines from the second. */
bool yaml_read(const struct buf *text, struct strv *fields, char **cause);
