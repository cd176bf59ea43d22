#include "supervisor/includes.h"

void library_seal(struct sandbox *sandbox) {
    strv_append(&sandbox->settings, config_pairs(FROM_PERSON, "@(skills|plugins).@(paths|ignore)"));
    pairs_add_each(&sandbox->settings, "plugin-dir", launch_values("plugin-dir"));
}

void library_send_skills(void *context, struct msg *msg) {
    static int64_t readings;
    errand_start(-++readings, "skills", NULL, false);
}
