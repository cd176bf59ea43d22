/* /rewind and /diff, which are jobs: the interface only offers the prompts and shows the outcome.
 */
#pragma once

#include "lib/strv.h"

void rewind_command(const char *words);
void rewind_diff(const char *number);
/* No message is sent meanwhile. */
bool rewind_is_running(void);
/* A row of the section prompts: one to go back to, or the draft that a rewind hands back. */
void rewind_on_row(const struct strv *row);
