#include "supervisor/includes.h"

static const char *preference_path(void) {
    const char *name = temp_hash(bytes_of(launch.workspace));
    return temp_text("%s/%s.json", home_preference_directory(), name);
}

struct preference preference_read(void) {
    const char *path = preference_path();
    const struct strv *stored = store_read(path);
    const char *enabled = pairs_get(stored, "enabled"), *profile = pairs_get(stored, "profile");
    if (matches("@(true|false)", enabled) && !streq(profile, "off"))
        return (struct preference){ true, *enabled == 't', profile };
    if (stored && access(path, F_OK) < 0)
        return (struct preference){ 0 };
    ui_warn("%s is damaged, so the sandbox is on; `kigi sandbox reset` removes it", path);
    return (struct preference){ true, true, NULL };
}

bool preference_write(bool enabled, const char *profile) {
    const char *path = preference_path();
    const char *kept = either(profile, pairs_get(store_read(path), "profile"));
    return store_write(path, PAIRS("enabled", TRUTH(enabled), "profile", kept)) &&
        file_sync_name(path);
}

bool preference_forget(void) {
    return unlink(preference_path()) == 0 || errno == ENOENT;
}
