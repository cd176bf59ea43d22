/* Edits of config.toml that build on what it holds. */
#pragma once

#include "worker/parse/reading.h"

/* Whether the key of a SUP_EDIT_SETTING asks for one. */
bool merge_is_asked(const struct strv *key);
/* Appends the new contents to out, or records an error. */
bool merge_edit(struct reading *reading, struct bytes contents, const struct strv *key,
    const struct strv *values, struct buf *out);
