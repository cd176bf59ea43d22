/* Shell completions, made from the rows of `kigi help` so that the two cannot differ. */
#pragma once

#include "ui/ctl/report.h"

/* Appends the script for bash, zsh or fish. Any other shell ends the program. */
void completion_write(const struct report *help, const char *shell, struct buf *out);
