/* What a rewind would do to files, for the person who is asked. */
#pragma once

#include "lib/strv.h"
#include "worker/checkpoint/tree.h"

/* outside is sorted, and names the paths that were changed outside the session's turns. */
void preview_changes(struct buf *out, const struct changes *changes, const struct strv *outside);
