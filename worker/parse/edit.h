/* Changing one setting of a TOML file and leaving every other byte alone. */
#pragma once

#include "worker/parse/reading.h"

/* Appends the new contents to out, or records an error. See SUP_EDIT_SETTING for the values. */
bool edit_setting(struct reading *reading, struct bytes contents, const struct strv *key,
    const struct strv *values, struct buf *out);
