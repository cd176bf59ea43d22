/* Ending every process below the caller, which is a PID 1 or a subreaper. */
#pragma once

#include "lib/strv.h"

/* Returns when none is left. Appends the command lines of the outermost ones that were running. */
void sweep_descendants(struct strv *commands);
