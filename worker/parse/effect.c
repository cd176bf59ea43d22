/* The table of effects. Whatever it does not name needs trust. */
#include "worker/parse/effect.h"

#include <fnmatch.h>

#include "lib/strv.h"

/* The first row that matches decides. A NULL value matches any. */
static const struct {
    const char *name, *value;
    unsigned effect;
} effects[] = {
    { "permission.deny", NULL, EFFECT_TIGHTENS },
    { "permission.ask", NULL, EFFECT_TIGHTENS },
    { "permission.mode", "dontAsk", EFFECT_TIGHTENS },
    { "sandbox.deny", NULL, EFFECT_TIGHTENS },
    { "sandbox.profile", "strict", EFFECT_TIGHTENS },
    { "sandbox.profile", "read-only", EFFECT_TIGHTENS },
    { "sandbox.profile", NULL, EFFECT_LOOSENS | EFFECT_TIGHTENS },
    { "*.network", "deny", EFFECT_TIGHTENS },
    { "*.network", "allowlist", EFFECT_LOOSENS | EFFECT_TIGHTENS },
    { "profiles.*.deny", NULL, EFFECT_TIGHTENS },
    { "profiles.*.restrict_network", "true", EFFECT_TIGHTENS },
    { "profiles.*.extends", NULL, EFFECT_LOOSENS | EFFECT_TIGHTENS },
    { "profiles.*.read_only", NULL, EFFECT_LOOSENS | EFFECT_TIGHTENS },
    { "plugins.claude.*", NULL, 0 }, /* only the user's count */
    { "*", NULL, EFFECT_LOOSENS },
};

unsigned effect_of(const char *const *key, const char *value) {
    AUTO_STRV struct strv segments = { 0 };
    strv_add_all(&segments, key);
    AUTO_FREE char *name = strv_join(&segments, ".");
    size_t i = 0;
    while (fnmatch(effects[i].name, name, 0) != 0 ||
        (effects[i].value && !streq(effects[i].value, value)))
        i++;
    return is_empty(value) ? 0 : effects[i].effect;
}
