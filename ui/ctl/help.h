/* `kigi help`: a sentence for each subcommand and flag whose syntax the supervisor reports. */
#pragma once

#include "ui/ctl/report.h"

void help_add_usage(struct report *report);
/* syntax is its name and its operands. */
void help_add_subcommand(struct report *report, const struct strv *syntax);
void help_add_flags(struct report *report, const struct strv *syntax);
