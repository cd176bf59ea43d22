/* What becomes of a client's flags when its session is running already. */
#pragma once

#include "ui/hub/client.h"

/* Fails if they ask for a restriction that the session lacks. Warns of others that have no effect.
 */
bool admission_check(struct client *client, const struct strv *flags, char **cause);
