/* Which parts of a server's definition are credentials. No file says, so it goes by their looks. */
#pragma once

#include "lib/strv.h"

/* Adds a pair secret for each that is long enough to be struck from what the server says. */
void secret_note_value(struct strv *server, const char *name, const char *value);
/* The same for all of its env and arguments. */
void secret_note_all(struct strv *server);
/* Afterwards: whether it may hold one, also if that was too uncertain to be noted. */
bool secret_may_be_held(const struct strv *server);
