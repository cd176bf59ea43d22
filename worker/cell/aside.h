/* Taking a file out of git's way without losing it. */
#pragma once

#include "lib/strv.h"

/* Renames path, which holds no link before its last name, and appends a notice that says why. */
bool aside_put(const char *path, const char *why, struct strv *notices);
