/* What each key does. One table binds them, and fills the palette and the help. */
#pragma once

#include "ui/tui/term/key.h"

void keys_dispatch(const struct key *key);
/* The keys that run a command, or "". */
const char *keys_for_command(const char *name);
void keys_describe(struct buf *markdown);
