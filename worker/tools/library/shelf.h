/* Where skills, commands, agents and plugins are kept. The caller frees every path. */
#pragma once

#include "lib/strv.h"

#define SHELF_CLAUDE_INDEX "installed_plugins.json"
#define SHELF_MARKET ".claude-plugin/marketplace.json"

/* A directory that may be in the home and at each level of a project. */
struct shelf {
    const char *name;
    const char *vendor; /* as in [compat.VENDOR], or NULL */
    bool has_agents, has_commands, has_plugins;
};

/* From the strongest to the weakest, ending with a NULL name. */
extern const struct shelf shelves[];

/* Where the cell shows the kigi home's folders, if not in their own place; or NULL. */
extern const char *shelf_moved_home;

/* The folder (skills, commands, agents or plugins) on a level's shelf, or the user's for NULL. */
char *shelf_folder(const struct shelf *shelf, const char *level, const char *folder);
/* Appends the paths that a setting such as skills.paths lists, with ~ expanded. */
void shelf_configured(const char *setting, struct strv *paths);
/* Where a plugin's manifest may be, in order, ending with NULL. */
extern const char *const shelf_manifests[];
bool shelf_has_manifest(const char *root);
/* Where one of the user's plugins may write. With "", what holds all of those. */
char *shelf_plugin_data(const char *name);
