/* Changing a file whose inode has to stay, so that a failure or a kill can be undone. */
#pragma once

#include "lib/buf.h"

/*
 * Both take a file that is open for reading and writing and that the caller has locked, and the
 * place of its undo record: a name in a directory that no tool can write.
 */

/* old is the file's text. A failure leaves it so, and sets errno. */
bool rewrite_file(int fd, int records, const char *name, struct bytes old, struct bytes new);
/* Puts the old text back if a rewrite was cut off halfway, and returns whether it did. */
bool rewrite_mend(int fd, int records, const char *name);
