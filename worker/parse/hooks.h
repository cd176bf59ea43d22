/* Hooks as kigi, Claude and Cursor write them. */
#pragma once

#include "worker/parse/reading.h"

/* Sends a hook.EVENT entry for each handler under root's "hooks". */
void hooks_read(struct reading *reading, const struct node *root);
