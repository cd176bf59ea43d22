/* What the administrator set, which the service manager passes in the environment. */
#pragma once

#include <sys/types.h>

#include "lib/buf.h"
#include "lib/strv.h"

extern struct settings {
    const char *api_backend, *group_name;
    gid_t group;
    int64_t requests_per_minute, connections_per_user;
    struct strv routes, options; /* of SUP_ENDPOINT */
    struct buf key;
} settings;

/* A missing or wrong setting is fatal. */
void settings_load(void);
