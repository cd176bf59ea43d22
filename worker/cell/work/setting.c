/* A requirement is named required.NAME, and only ever lowers a setting. */
#include "worker/cell/work/setting.h"

#include <sys/param.h>

#include "worker/cell/plan.h"

int64_t setting_limit(const char *name, int64_t fallback) {
    AUTO_FREE char *required = xasprintf("required.%s", name);
    int64_t own = pairs_num(&plan.sandbox.settings, name, fallback);
    int64_t most = pairs_num(&plan.sandbox.settings, required, INT64_MAX);
    return MIN(own, most);
}

bool setting_flag(const char *name, bool fallback) {
    AUTO_FREE char *required = xasprintf("required.%s", name);
    const char *own = pairs_get(&plan.sandbox.settings, name);
    return (own ? streq(own, "true") : fallback) &&
        !streq(pairs_get(&plan.sandbox.settings, required), "false");
}

bool setting_allows(const char *item) {
    PAIRS_EACH (name, value, &plan.sandbox.settings)
        if (streq(name, "allowed") && streq(value, item))
            return true;
    return false;
}
