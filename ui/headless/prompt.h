/* The prompt of a headless run, from its flags and standard input. */
#pragma once

#include "lib/chan.h"

/* Appends a JSON array of ACP content blocks. file is the prompt file, or -1. */
bool prompt_build(
    struct chan *supervisor, const struct strv *flags, int file, struct buf *out, char **cause);
