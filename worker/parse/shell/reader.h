/* The reader of bash. */
#pragma once

#include "lib/shell.h"

/* Fills a script. It cannot fail, and says so to stand in for the supervisor's call in tests. */
bool shell_split(const char *text, struct shell_script *script);
