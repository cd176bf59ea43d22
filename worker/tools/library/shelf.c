#include "worker/tools/library/shelf.h"

#include <unistd.h>

#include "policy/glob.h"
#include "worker/cell/plan.h"

const struct shelf shelves[] = {
    { ".kigi", NULL, .has_agents = true, .has_commands = true, .has_plugins = true },
    { ".agents", NULL, .has_commands = true },
    { ".claude", "claude", .has_agents = true, .has_commands = true, .has_plugins = true },
    { ".cursor", "cursor" },
    { 0 },
};

const char *shelf_moved_home;

char *shelf_folder(const struct shelf *shelf, const char *level, const char *folder) {
    if ((streq(folder, "agents") && !shelf->has_agents) ||
        (streq(folder, "commands") && !shelf->has_commands) ||
        (streq(folder, "plugins") && !shelf->has_plugins))
        return NULL;
    AUTO_FREE char *directory = level == NULL && shelf == shelves
        ? xstrdup(shelf_moved_home ? shelf_moved_home : plan.sandbox.kigi_home)
        : path_join(level ? level : plan.sandbox.home, shelf->name);
    return path_join(directory, folder);
}

void shelf_configured(const char *setting, struct strv *paths) {
    PAIRS_EACH (name, value, &plan.sandbox.settings)
        if (streq(name, setting) && *value)
            strv_adopt(paths, path_normal(value, plan.sandbox.kigi_home, plan.sandbox.home));
}

const char *const shelf_manifests[] = { ".kigi-plugin/plugin.json", ".claude-plugin/plugin.json",
    "plugin.json", NULL };

bool shelf_has_manifest(const char *root) {
    for (const char *const *name = shelf_manifests; *name; name++) {
        AUTO_FREE char *path = path_join(root, *name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

char *shelf_plugin_data(const char *name) {
    AUTO_FREE char *top = path_join(plan.sandbox.home, ".local/state/kigi-plugin-data");
    return path_clean(name, top);
}
