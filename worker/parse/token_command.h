/* The words of the token commands and of $BROWSER, any of which may name a script to seal. */
#pragma once

#include "lib/strv.h"

/* Appends an entry of PARSE_GATHERED for each command. */
void token_command_gather(struct strv *out);
