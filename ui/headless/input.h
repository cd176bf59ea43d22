/* Reading a prompt file or standard input without going deaf to the supervisor. */
#pragma once

#include "lib/chan.h"

#define INPUT_LIMIT_MIB 16

/* Reads fd to its end, for however long that takes. name is for messages. */
bool input_read_file(
    struct chan *supervisor, int fd, const char *name, struct buf *out, char **cause);
/*
 * Reads standard input, unless it is a terminal or the same file as already_read (or -1).
 * One that stays silent is given up with a warning, and out stays empty.
 */
bool input_read_piped(struct chan *supervisor, int already_read, struct buf *out, char **cause);
/* Refuses what is not text. With tidy, drops a byte order mark and uniform CRLF line ends. */
bool input_as_text(struct buf *text, const char *name, bool tidy, char **cause);
