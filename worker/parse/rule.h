/* The syntax of a permission rule, such as "Bash(git *)". */
#pragma once

#include "lib/strv.h"

/* Appends the pairs of a PARSE_RULE. In doubt, a rule that restricts is read widely. */
void rule_read(const char *written, bool restricts, struct strv *parts);
