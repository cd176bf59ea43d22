/* `kigi agent headless`: one connection out to a relay, through which clients come in turn. */
#pragma once

#include "lib/strv.h"

/* Confines the process and connects. Only the first failure is fatal. The settings must stay. */
void relay_start(const struct strv *settings);
