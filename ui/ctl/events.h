/* `kigi sandbox log`: the audit log, one JSON object a line. */
#pragma once

#include <stdbool.h>

/* Prints the log for people or, if raw, as it is. Closes fd. */
void events_print(int fd, bool raw);
