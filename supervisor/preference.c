#include "supervisor/includes.h"

static char *preference_path(void) {
    char hash[HASH_TEXT_SIZE];
    AUTO_FREE char *directory = home_preference_directory();
    return xasprintf(
        "%s/%s.json", directory, hash_text(launch.workspace, strlen(launch.workspace), hash));
}

struct preference preference_read(void) {
    AUTO_FREE char *path = preference_path();
    AUTO_STRV struct strv stored = { 0 };
    enum store_status status = store_read(path, &stored);
    const char *enabled = pairs_get(&stored, "enabled"), *profile = pairs_get(&stored, "profile");
    if (status == STORE_MISSING)
        return (struct preference){ 0 };
    if (status == STORE_READ && (streq(enabled, "true") || streq(enabled, "false")) &&
        !streq(profile, "off"))
        return (struct preference){ true, *enabled == 't', profile ? xstrdup(profile) : NULL };
    ui_notice(NOTICE_WARNING,
        "%s is damaged, so the sandbox is on; `kigi sandbox reset` removes it", path);
    return (struct preference){ true, true, NULL };
}

bool preference_write(bool enabled, const char *profile) {
    AUTO_FREE char *path = preference_path();
    AUTO_STRV struct strv before = { 0 }, after = { 0 };
    if (profile == NULL && store_read(path, &before) == STORE_READ)
        profile = pairs_get(&before, "profile");
    pairs_add(&after, "enabled", enabled ? "true" : "false");
    pairs_add(&after, "profile", profile);
    return store_write(path, &after) && file_sync_name(path);
}

bool preference_forget(void) {
    AUTO_FREE char *path = preference_path();
    return unlink(path) == 0 || errno == ENOENT;
}
