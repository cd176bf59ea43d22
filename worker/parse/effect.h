/* What a project's setting does to the sandbox and the rules. */
#pragma once

enum effect {
    EFFECT_LOOSENS = 1,  /* counts in full only once it is trusted */
    EFFECT_TIGHTENS = 2, /* held from the moment it is seen */
};

/* The effects of the setting whose key has these segments. */
unsigned effect_of(const char *const *key, const char *value);
