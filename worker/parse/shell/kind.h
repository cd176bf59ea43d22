/* What kind of commands a script holds. What follows from that is the supervisor's to decide. */
#pragma once

#include "lib/shell.h"

/* Sets families and inspects, from the segments. */
void kind_describe(struct shell_script *script);
