/* What follows from a local server's expanded definition. */
#pragma once

#include "lib/strv.h"

/* Adds the pairs secret, outward, apart and client.root: see resolve.h. */
void local_complete(struct strv *server, bool of_project, const char *workspace, const char *home);
