/* Content from outside, as parts of a record: the person's prompt, and a tool's image. */
#pragma once

#include "lib/json.h"

/* Records and shows a JSON array of blocks. A faulty prompt leaves no trace. */
bool content_submit(const struct buf *prompt, char **cause);
void content_add_image(cJSON *record, const char *mime, struct bytes image);
