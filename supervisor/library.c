#include "supervisor/includes.h"

static void add_settings(struct strv *pairs, unsigned origins, const char *pattern) {
    CONFIG_EACH (setting, origins, NULL)
        if (fnmatch(pattern, setting->name, FNM_EXTMATCH) == 0)
            pairs_add(pairs, setting->name, setting->value);
}

void library_seal(struct sandbox *sandbox) {
    add_settings(&sandbox->settings, FROM_PERSON, "@(skills|plugins).@(paths|ignore)");
    PAIRS_EACH (flag, directory, &launch.flags)
        pairs_add(&sandbox->settings, flag, streq(flag, "plugin-dir") ? directory : NULL);
}

void library_add_options(struct strv *options) {
    add_settings(options, FROM_PERSON | FROM_REQUIREMENTS, "@(skills|plugins|hooks).*");
}

bool library_send_skills(void *context, struct msg *msg) {
    static int64_t readings;
    errand_start(-++readings, "skills", NULL, false);
    return true;
}
