/* `kigi agent serve`: the listener, and the handshake with whoever connects to it. */
#pragma once

#include "lib/strv.h"

/* Binds, and confines the process. The settings must stay. */
void serve_start(const struct strv *given);
